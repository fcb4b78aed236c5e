cmake_minimum_required(VERSION 3.16)
project(safecount)

option(BUILD_NODE "Build the node and the command (OFF: only the messages, without Rust)" ON)
set(CARGO_TARGET_DIR "${CMAKE_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

find_package(ament_cmake REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

set(interfaces
  msg/Counterexample.msg
  msg/CounterexampleArray.msg
  msg/ErrorReport.msg
  msg/ErrorReportArray.msg
  msg/Features.msg
  msg/JudgedCommand.msg
  msg/LiveRate.msg
  msg/NamedValue.msg
  msg/Obstacle.msg
  msg/PolicyCheckpoint.msg
  msg/PolicyRanking.msg
  msg/PropertyDefinition.msg
  msg/RankedPolicy.msg
  msg/Region.msg
  msg/RegionShape.msg
  msg/Restrictions.msg
  msg/SafetyStatus.msg
  msg/ViolationRate.msg
  msg/ViolationRateArray.msg
  srv/GetRegions.srv
  srv/Judge.srv
  srv/ListResults.srv
  srv/LoadPolicy.srv
  srv/LoadProperties.srv
  srv/WithdrawPolicy.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces}
  DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs std_msgs)
# As a namespace package, the generated `safecount` does not hide the wheel's, which takes it in.
install(CODE "file(REMOVE
  \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${PYTHON_INSTALL_DIR}/${PROJECT_NAME}/__init__.py\")")

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME})
ament_export_dependencies(rosidl_default_runtime)
ament_package()

# Last, because r2r reads the interfaces from the installed package.
if(BUILD_NODE)
  include(cmake/node.cmake)
endif()
