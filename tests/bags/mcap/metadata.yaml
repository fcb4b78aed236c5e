rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 3900000000
  files:
  - duration:
      nanoseconds: 3900000000
    message_count: 116
    path: mcap.mcap
    starting_time:
      nanoseconds_since_epoch: 1700000000000000000
  message_count: 116
  relative_file_paths:
  - mcap.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1700000000000000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 40
    topic_metadata:
      name: /safecount/features
      offered_qos_profiles: []
      serialization_format: cdr
      type: safecount/msg/Features
      type_description_hash: 
        RIHS01_17035fcad99f2fe8bf9950754d301c808fb46968759d7701fab6f6d99eae89b9
  - message_count: 32
    topic_metadata:
      name: /scan
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/LaserScan
      type_description_hash: 
        RIHS01_64c191398013af96509d518dac71d5164f9382553fce5c1f8cca5be7924bd828
  - message_count: 40
    topic_metadata:
      name: /cmd_vel
      offered_qos_profiles: []
      serialization_format: cdr
      type: geometry_msgs/msg/Twist
      type_description_hash: 
        RIHS01_9c45bf16fe0983d80e3cfe750d6835843d265a9a6c46bd2e609fcddde6fb8d2a
  - message_count: 4
    topic_metadata:
      name: /chatter
      offered_qos_profiles: []
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: 
        RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  version: 9
