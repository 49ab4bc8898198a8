#pragma once

// axisfold's stand-in for the ACL runtime.

#include "acl/acl_base.h"
#include "acl/acl_rt.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The configuration file is not read, and may be null.
ACL_FUNC_VISIBILITY aclError aclInit(const char* configPath);
ACL_FUNC_VISIBILITY aclError aclFinalize(void);

/// Why this thread's last failed call failed, or null. Reading clears the message. The text lasts
/// until this thread calls the function again.
ACL_FUNC_VISIBILITY const char* aclGetRecentErrMsg(void);

#ifdef __cplusplus
}
#endif
