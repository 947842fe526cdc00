#pragma once

namespace sumscope {

/// `GOMP_parallel`, which every OpenMP run time has: body, its argument, threads and flags.
using parallel_region = void (*)(void (*)(void*), void*, unsigned, unsigned);

/// Has this thread's kernels run on the team of an OpenMP run time that the process already uses,
/// or with null on threads of their own. Returns the setting before.
parallel_region borrow_threads(parallel_region region);

}  // namespace sumscope
