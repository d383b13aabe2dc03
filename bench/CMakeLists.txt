add_executable(machine_limits machine_limits.cpp)
dtrans_configure(machine_limits)
target_link_libraries(machine_limits PRIVATE dtrans_cpu dtrans_support Threads::Threads)

add_executable(gpu_speed gpu_speed.cpp)
dtrans_configure(gpu_speed)
target_link_libraries(gpu_speed PRIVATE dtrans_cuda dtrans_engine dtrans_ir dtrans_lowering)
set_target_properties(gpu_speed PROPERTIES EXCLUDE_FROM_ALL ON)

add_executable(sampling sampling.cpp)
dtrans_configure(sampling)
target_link_libraries(sampling PRIVATE dtrans dtrans_engine)
set_target_properties(sampling PROPERTIES EXCLUDE_FROM_ALL ON)
