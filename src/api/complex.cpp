#include "api/complex.hpp"

#include <cmath>
#include <vector>

#include "api/reduce.hpp"
#include "api/slabs.hpp"
#include "core/memory.hpp"

namespace axisfold::api {
namespace {

using core::Role;

template <class AnyView>
AnyView with_last_axis(const AnyView& view, std::int64_t size, std::int64_t stride,
                       std::int64_t offset = 0) {
  Dims shape = view.shape();
  Dims strides = view.byte_strides();
  shape.push_back(size);
  strides.push_back(stride);
  return with_layout(view, shape, strides, offset, core::real_part(view.dtype()));
}

std::int64_t part_bytes(DType complex) { return size_of(complex) / 2; }

void split_into_parts(AlignedRequest& real) {
  core::Request& request = real.request;
  const bool skips_nan = core::row_of(request.op).skips_nan;
  const std::int64_t step = part_bytes(request.x().dtype());
  const View other_part = with_last_axis(request.x(), 2, -step, step);
  for (int index = 0; index < core::kRoles; ++index) {
    const View* input = request.tensors.inputs[index];
    if (input == nullptr) continue;
    real.set_input(static_cast<Role>(index),
                   core::is_complex(input->dtype())
                       ? with_last_axis(*input, 2, part_bytes(input->dtype()))
                       : with_last_axis(*input, 1, 0));
  }
  if (skips_nan) real.set_input(Role::other_part, other_part);
  for (int i = 0; i < core::kMaxResults; ++i) {
    const MutableView* output = request.tensors.outputs[i];
    if (output != nullptr && core::is_complex(output->dtype())) {
      real.set_output(i, parts_of(*output));
    }
  }
  // The parts' variances are joined as doubles.
  if (request.result) request.result = DType::float64;
  request.has_parts = true;
}

}  // namespace

bool needs_real_form(const core::Request& request) {
  return core::is_complex(request.x().dtype()) &&
         request.complex_rule() != core::ComplexRule::more_terms;
}

AlignedRequest as_real(const core::Request& request) {
  AlignedRequest real(request);
  if (request.complex_rule() == core::ComplexRule::each_part) {
    split_into_parts(real);
    return real;
  }
  const View& x = request.x();
  const DType part = core::real_part(x.dtype());
  real.set_input(Role::x, with_layout(x, x.shape(), x.byte_strides(), 0, part));
  real.set_input(Role::other_part,
                 with_layout(x, x.shape(), x.byte_strides(), size_of(part), part));
  return real;
}

MutableView parts_of(const MutableView& complex) {
  return with_last_axis(complex, 2, part_bytes(complex.dtype()));
}

void join_parts(const SpreadOfParts& spread, const Dims& shape, double correction,
                core::Statistic statistic, const MutableView& output) {
  std::vector<double> spreads = core::zeros<double>(2 * output.size());
  spread(correction, {spreads, shape});
  // With a divisor of 0, a constant part has the variance 0 / 0. That NaN must not hide an infinite
  // variance of the other part. So the variances are found again without the correction: a constant
  // part then gives 0, while a part that really holds NaN still gives NaN.
  std::vector<double> uncorrected;
  for (std::size_t i = 0; correction > 0 && i < spreads.size(); ++i) {
    if (!std::isnan(spreads[i]) || !std::isinf(spreads[i ^ 1])) continue;
    if (uncorrected.empty()) {
      uncorrected = core::zeros<double>(std::ssize(spreads));
      spread(0, {uncorrected, shape});
    }
    spreads[i] = uncorrected[i];
  }
  const View parts(spreads, shape);
  plan_and_run({statistic == core::Statistic::variance ? core::Op::sum : core::Op::norm,
                {{&parts}, {&output}},
                core::AxisMask{1} << (parts.rank() - 1)});
}

void reduce_complex(const core::Request& request) {
  const core::Statistic first = core::row_of(request.op).results[0];
  if (first != core::Statistic::variance && first != core::Statistic::deviation) {
    return plan_and_run(as_real(request).request);
  }
  const AlignedRequest whole(request);
  // For each output, `join_parts` holds up to two doubles for each of the two parts.
  for_each_slab(request.x(), request.reduced, {4 * sizeof(double)}, [&](const Slab& slab) {
    const AlignedRequest complex(whole, slab);
    const MutableView& output = *complex.request.tensors.outputs[0];
    AlignedRequest real = as_real(complex.request);
    const auto spread = [&](double correction, const MutableView& parts) {
      real.request.scalars.correction = correction;
      real.set_output(0, parts);
      plan_and_run(real.request);
    };
    join_parts(spread, core::output_shape(real.request.x().shape(), request.reduced, true),
               request.scalars.correction, first, output);
  });
}

}  // namespace axisfold::api
