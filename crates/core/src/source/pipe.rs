//! Opens files so that a named pipe which nobody writes to is an error, and no endless wait.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    #[cfg(unix)]
    if let Some(pipe) = unix::Pipe::open(path)? {
        return Ok(Box::new(pipe));
    }
    Ok(Box::new(File::open(path)?))
}

#[cfg(unix)]
mod unix {
    use std::fs::File;
    use std::io::{self, ErrorKind, Read};
    use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
    use std::path::Path;
    use std::thread;
    use std::time::{Duration, Instant};

    /// How long a writer has to open the pipe. Once it has, it may take any time.
    const PATIENCE: Duration = Duration::from_secs(3);
    const PAUSE: Duration = Duration::from_millis(1);

    pub(super) struct Pipe {
        file: File,
        /// Until a writer has shown itself, the end of the data only means that there is none yet.
        deadline: Option<Instant>,
    }

    impl Pipe {
        pub(super) fn open(path: &Path) -> io::Result<Option<Self>> {
            if !path.metadata()?.file_type().is_fifo() {
                return Ok(None);
            }
            let mut options = File::options();
            let options = options.read(true).custom_flags(nix::libc::O_NONBLOCK);
            Ok(Some(Self {
                file: options.open(path)?,
                deadline: Some(Instant::now() + PATIENCE),
            }))
        }
    }

    impl Read for Pipe {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            loop {
                let now = Instant::now();
                match (self.file.read(buffer), self.deadline) {
                    (Ok(0), Some(deadline)) if now < deadline => {}
                    (Ok(0), Some(_)) => {
                        let seconds = PATIENCE.as_secs();
                        let cause = format!("the pipe is empty, and no writer came in {seconds} s");
                        return Err(io::Error::new(ErrorKind::TimedOut, cause));
                    }
                    (Err(error), _) if error.kind() == ErrorKind::WouldBlock => {
                        self.deadline = None;
                    }
                    (outcome, _) => {
                        self.deadline = None;
                        return outcome;
                    }
                }
                thread::sleep(PAUSE);
            }
        }
    }
}
