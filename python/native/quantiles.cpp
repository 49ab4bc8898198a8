#include "quantiles.hpp"

namespace axisfold::python {

void bind_quantiles(nanobind::module_& /*module*/) {}

}  // namespace axisfold::python
