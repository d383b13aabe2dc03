# It sees only the public headers and the shared library, so it also shows that the API is exported.
add_executable(library_user library/functions.cpp library/main.cpp library/sessions.cpp library/types.cpp)
target_include_directories(library_user PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(library_user PRIVATE dtrans_shared)
# It names only the release's fields, of structs that may have grown.
target_compile_options(library_user PRIVATE -O0 -Wall -Wextra -Wno-missing-field-initializers
  $<$<BOOL:${DTRANS_WERROR}>:-Werror>)
