#include "ascend/host/staging.hpp"

#include <array>

#include "ascend/tiling/reductions.hpp"
#include "plan/fuse.hpp"

namespace axisfold::ascend {

void copy(Program& program, const Platform& platform, const Operand& from, const Operand& to) {
  if (from.tensor.size() == 0) return;
  const Dims source = from.tensor.byte_strides();
  const Dims target = to.tensor.byte_strides();
  const RestrideTiling tiling =
      tile_restride(plan::fuse(from.tensor.shape, 0, std::array{&source, &target}),
                    from.tensor.dtype, to.tensor.dtype, platform);
  program.add([tiling, from = from.region, to = to.region](const Program::Context& context) {
    context.launch.restride(tiling, context.at(from), context.at(to), context.stream);
  });
}

void require_vector_kernels(const Platform& platform, const char* call) {
  if (platform.arch == Arch::arch20) throw NoKernel(platform, call);
}

void require_aligned(const Platform& platform, const char* name, const Tensor& tensor,
                     std::int64_t alignment) {
  if (reinterpret_cast<std::uintptr_t>(tensor.data) % alignment == 0) return;
  throw NoKernel(platform, std::string(name) + " at an address that is not a multiple of " +
                               std::to_string(alignment));
}

}  // namespace axisfold::ascend
