// Passes on to the toolkit's header if there is one. Otherwise it says what to do without it.
#pragma GCC system_header
#if __has_include_next(<acl/acl.h>)
#include_next <acl/acl.h>
#else
// clang-format off
#error "acl/acl.h needs the CANN toolkit and a device, and omc compiles without them. Declare each launch in DeclareLaunchArgs, and put this include under #ifndef OMC_PLUGIN"
// clang-format on
#endif
