# hccl-sched::cann    CANN's host API on a model of the devices
# hccl-sched::device  the device library, built for this host, for launch stubs
# hccl-sched::cli     the hccl-sched command, for add_test
if(TARGET hccl-sched::cann)
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(Threads)
get_filename_component(_hccl_sched_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(hccl-sched::cann SHARED IMPORTED)
set_target_properties(hccl-sched::cann PROPERTIES
  IMPORTED_LOCATION "${_hccl_sched_prefix}/lib/libhccl_sched_cann.so"
  IMPORTED_NO_SONAME TRUE
  INTERFACE_INCLUDE_DIRECTORIES "${_hccl_sched_prefix}/cann/include;${_hccl_sched_prefix}/cann/include/aclnnop"
  INTERFACE_LINK_LIBRARIES Threads::Threads)

add_library(hccl-sched::device STATIC IMPORTED)
set_target_properties(hccl-sched::device PROPERTIES
  IMPORTED_LOCATION "${_hccl_sched_prefix}/lib/libhccl_sched_device.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_hccl_sched_prefix}/include"
  INTERFACE_LINK_LIBRARIES "Threads::Threads;${CMAKE_DL_LIBS};m")

add_executable(hccl-sched::cli IMPORTED)
set_target_properties(hccl-sched::cli PROPERTIES IMPORTED_LOCATION "${_hccl_sched_prefix}/bin/hccl-sched")

unset(_hccl_sched_prefix)
