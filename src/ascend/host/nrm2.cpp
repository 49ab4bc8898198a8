#include "ascend/tiling/nrm2.hpp"

#include "ascend/host/operators.hpp"
#include "ascend/tiling/infer.hpp"

namespace axisfold::ascend {

Program nrm2(const Platform& platform, const Tensor& x, void* result) {
  require_vector_kernels(platform, "Nrm2");
  const bool complex = x.dtype == DType::complex64;
  require_type("x", x.type(), {complex ? DType::complex64 : DType::float32, {x.size()}});
  Program program;
  const int input = program.use("x", x, Role::input).region;
  const int norm =
      program.use("result", row_major(result, DType::float32, {}), Role::output).region;
  const Nrm2Tiling tiling = tile_nrm2(x.size(), x.strides[0], complex ? 2 : 1, platform);
  const bool simt = tiling.launch.key == kNrm2Simt;
  if (simt) {
    require_aligned(platform, "a strided x", x.data, sizeof(float));
    program.pin();
  }
  const int partials =
      program
          .allocate("the cores' partial sums", DType::float32, {tiling.launch.blocks, kNrm2Ranges})
          .region;
  program.add(tiling.launch, [=](const Program::Context& context) {
    const auto sum_squares = simt ? context.launch.nrm2_simt : context.launch.nrm2_simd;
    sum_squares(tiling, context.at(input), context.at(partials), context.stream);
  });
  program.add(tiling.merge, [=](const Program::Context& context) {
    context.launch.nrm2_merge(tiling, context.at(partials), context.at(norm), context.stream);
  });
  return program;
}

}  // namespace axisfold::ascend
