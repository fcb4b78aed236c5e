# For a fleet manager, which ranks policies and has no lidar. safecount.yaml lists every parameter.
/**:
  ros__parameters:
    monitor: false
    ranking_order: mean
    # allowed_folders: [/var/lib/policies]
