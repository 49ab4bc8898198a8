#pragma once

#include <cstddef>
#include <string>

#include "acl/acl_base.h"

namespace axisfold::cann {

/// The enumerator's name, such as "ACL_FLOAT16", or the number if there is no such enumerator.
std::string name_of(aclDataType dtype);
/// Rounded up; 0 for a type with no fixed size.
std::size_t bytes_of(aclDataType dtype);

}  // namespace axisfold::cann
