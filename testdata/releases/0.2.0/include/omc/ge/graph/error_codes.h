// Part of omc's stand-in for GE's headers. GE has the status codes under this name too.
#pragma once

#include <graph/ge_error_codes.h>
