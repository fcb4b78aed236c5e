# Builds the Rust programs as the last install step. Expects `interfaces`, the list of their files.

find_program(CARGO cargo HINTS "$ENV{HOME}/.cargo/bin")
if(NOT CARGO)
  message(FATAL_ERROR "cargo was not found: install Rust, or pass -DBUILD_NODE=OFF")
endif()

# r2r would leave out what is missing, and cargo then fail with a less helpful error.
find_package(nav_msgs REQUIRED)
find_package(tf2_msgs REQUIRED)

# r2r regenerates its bindings only when its environment changes, and stale bindings corrupt
# messages silently. A digest of the interfaces, posing as a package name, makes it change.
set(digest "")
foreach(interface IN LISTS interfaces)
  set(interface "${CMAKE_CURRENT_SOURCE_DIR}/${interface}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${interface}")
  file(SHA1 "${interface}" hash)
  string(SHA1 digest "${digest}${hash}")
endforeach()
# The filter does not follow dependencies, so it lists the indirect ones too.
set(IDL_PACKAGE_FILTER
  ${PROJECT_NAME} diagnostic_msgs geometry_msgs nav_msgs rosgraph_msgs sensor_msgs service_msgs
  std_msgs tf2_msgs visualization_msgs rev_${digest})

# The same search path whether or not this package has been sourced, so that r2r is built once.
string(REPLACE ":" ";" UNDERLAYS "$ENV{AMENT_PREFIX_PATH}")
list(REMOVE_ITEM UNDERLAYS "${CMAKE_INSTALL_PREFIX}" "")
list(REMOVE_DUPLICATES UNDERLAYS)
list(JOIN UNDERLAYS ":" UNDERLAYS)

configure_file(cmake/cargo.sh.in cargo.sh @ONLY)
configure_file(cmake/install_node.cmake.in install_node.cmake @ONLY)
install(SCRIPT "${CMAKE_CURRENT_BINARY_DIR}/install_node.cmake")
