function(dtrans_gpu_test name)
  add_executable(${name} exact_test.cpp ${ARGN})
  dtrans_configure(${name})
  target_compile_definitions(${name} PRIVATE DTRANS_PUBLIC_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
  target_link_libraries(${name} PRIVATE dtrans_random_model dtrans_cpu dtrans_engine GTest::gtest_main)
endfunction()

# For a real GPU: scripts/gpu builds and runs it.
if(DTRANS_HAS_CUDA)
  dtrans_gpu_test(gpu_tests)
  target_link_libraries(gpu_tests PRIVATE dtrans_cuda)
  set_target_properties(gpu_tests PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
endif()

# The emulator needs the address sanitizer, which rules out the thread sanitizer.
if(NOT DTRANS_SLOW_TESTS OR DTRANS_CORE_ONLY OR CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
  return()
endif()
find_package(Boost REQUIRED COMPONENTS context)
set(device ${PROJECT_SOURCE_DIR}/src/devices/cuda)
add_library(emulated_gpu OBJECT emulator/kernels.cpp emulator/runtime.cpp ${device}/cuda_device.cpp
  ${device}/image.cpp ${device}/memory.cpp ${device}/operations.cpp ${device}/resources.cpp)
dtrans_configure(emulated_gpu)
target_include_directories(emulated_gpu PUBLIC emulator/include PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(emulated_gpu
  PUBLIC -O1 -fno-strict-aliasing
  PRIVATE -fsanitize=address,alignment,shift-exponent,signed-integer-overflow
    -fno-sanitize-recover=all)
dtrans_gpu_test(emulated_gpu_tests emulated_test.cpp emulator/threads.cpp emulator/watch.cpp)
target_link_libraries(emulated_gpu_tests PRIVATE emulated_gpu Boost::context)
target_link_options(emulated_gpu_tests PRIVATE -fsanitize=address,undefined)
gtest_discover_tests(emulated_gpu_tests TEST_FILTER "-Acceptance*" NO_PRETTY_VALUES
  DISCOVERY_MODE PRE_TEST PROPERTIES LABELS slow)
