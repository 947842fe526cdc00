# Shields sumscope from the settings of a project that takes it by FetchContent or add_subdirectory.
# All of this holds for sumscope's folders only, and comes after the parent's own flags.

# Always optimised: the kernels need their loops unrolled. And a function such as std::isnan must be
# inlined, or the linker may take the parent's copy, which -ffast-math has made always false.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-O3;-fno-fast-math>")

# Highway compiles a kernel's file once for each width, by including it again.
set(CMAKE_UNITY_BUILD OFF)
