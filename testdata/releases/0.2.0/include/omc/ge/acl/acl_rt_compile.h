// Passes on to the toolkit's header if there is one. Otherwise it says what to do without it.
#pragma GCC system_header
#if __has_include_next(<acl/acl_rt_compile.h>)
#include_next <acl/acl_rt_compile.h>
#else
// clang-format off
#error "acl/acl_rt_compile.h runs the CANN toolkit's compiler, which omc does not have. Build the kernel beforehand, let Compile read that binary under #ifdef OMC_PLUGIN, and put this include under #ifndef OMC_PLUGIN"
// clang-format on
#endif
