use super::*;

fn record(id: &str) -> Record {
    Record {
        id: id.into(),
        text: "two\nlines".into(),
        data: b"\n\0\xff".to_vec(),
        ..Record::default()
    }
}

fn records(archive: &Archive) -> Vec<Record> {
    archive.records(Category::Sources).unwrap().collect()
}

#[test]
fn any_id_comes_back_and_stays_inside_the_folder() {
    let store = tempfile::tempdir().unwrap();
    let archive = Archive::open(store.path(), "/robot/safecount").unwrap();
    for id in ["plain", "../../up", ".hidden", "50%2f é", &"x".repeat(999)] {
        archive.put(Category::Sources, &record(id)).unwrap();
        assert_eq!(records(&archive), [record(id)]);
        archive.remove(Category::Sources, id).unwrap();
        assert_eq!(records(&archive), []);
    }
}

#[test]
fn a_damaged_record_is_a_refusal_under_its_id_and_loses_nothing_else() {
    let store = tempfile::tempdir().unwrap();
    let archive = Archive::open(store.path(), "/safecount").unwrap();
    for id in ["site/é.yaml", "whole"] {
        archive.put(Category::Sources, &record(id)).unwrap();
    }
    let path = archive.path(Category::Sources, "site/é.yaml");
    let whole = fs::read(&path).unwrap();
    for length in 0..whole.len() {
        fs::write(&path, &whole[..length]).unwrap();
        let found = records(&archive);
        assert_eq!(found[0].id, "site/é.yaml");
        assert!(found[0].refusal.as_ref().unwrap().contains("damaged"));
        assert_eq!(found[1], record("whole"));
    }
}

#[test]
fn file_names_are_those_of_version_1() {
    assert_eq!(file_name("Site_A-1/É.yaml"), "Site_A-1%2f%c3%89%2eyaml");
}

#[test]
fn nodes_share_a_store_only_under_different_names() {
    let store = tempfile::tempdir().unwrap();
    let first = Archive::open(store.path(), "/a/safecount").unwrap();
    first.put(Category::Sources, &record("rules")).unwrap();
    let other = Archive::open(store.path(), "/b/safecount").unwrap();
    assert_eq!(records(&other), []);
    let twin = Archive::open(store.path(), "/a/safecount");
    assert!(twin.err().unwrap().contains("same name"));
}

#[test]
fn a_file_of_version_1_is_read() {
    let store = tempfile::tempdir().unwrap();
    let folder = store.path().join("nodes-v1/safecount/policies");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("robot"), include_bytes!("version-1.record")).unwrap();
    let archive = Archive::open(store.path(), "/safecount").unwrap();
    let expected = Record {
        id: "robot".into(),
        refusal: None,
        text: "actions: {}".into(),
        path: "/policies/best.onnx".into(),
        sha256: "ab".into(),
        deployed: true,
        data: b"weights".to_vec(),
    };
    let found: Vec<_> = archive.records(Category::Policies).unwrap().collect();
    assert_eq!(found, [expected]);
}
