#include "ascend/host/staging.hpp"

#include <array>

#include "ascend/tiling/reductions.hpp"
#include "core/fuse.hpp"

namespace axisfold::ascend {

void copy(Program& program, const Platform& platform, const Operand& from, const Operand& to) {
  if (from.tensor.size() == 0) return;
  const Dims source = from.tensor.byte_strides();
  const Dims target = to.tensor.byte_strides();
  const RestrideTiling tiling =
      tile_restride(core::fuse(from.tensor.shape, 0, std::array{&source, &target}),
                    from.tensor.dtype, to.tensor.dtype, platform);
  program.add(tiling.launch,
              [tiling, from = from.region, to = to.region](const Program::Context& context) {
                context.launch.restride(tiling, context.at(from), context.at(to), context.stream);
              });
}

}  // namespace axisfold::ascend
