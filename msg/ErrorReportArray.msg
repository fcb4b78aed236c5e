# Every current error. One stays until its checkpoint or property source is replaced.

std_msgs/Header header
ErrorReport[] errors
