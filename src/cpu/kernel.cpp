#include "cpu/kernel.hpp"

#include <cmath>
#include <limits>
#include <stdexcept>

namespace axisfold::cpu {

Arguments Arguments::of(const Signature& signature) {
  const double correction = signature.scalars.correction;
  // The range of the sums of squares leaves room for a divisor of up to 2^63: the largest count.
  const bool is_huge = correction < -0x1p62;
  return {
      .correction = correction,
      .divisor_scale = is_huge ? std::ldexp(1.0, -std::ilogb(correction) / 2) : 1,
      .least_divisor = correction < 0 ? std::numeric_limits<double>::min() : 0,
      .min_count = static_cast<double>(signature.scalars.min_count + signature.extent.min_count),
      .skips_nan = signature.row().skips_nan,
      .inverts_where = signature.scalars.inverts_where && signature.has(Role::where)};
}

void fail_for_missing_result() {
  throw std::logic_error(
      "axisfold: a row of the operator table names a kernel that lacks its result");
}

}  // namespace axisfold::cpu
