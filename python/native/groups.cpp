#include "groups.hpp"

namespace axisfold::python {

void bind_groups(nanobind::module_& /*module*/) {}

}  // namespace axisfold::python
