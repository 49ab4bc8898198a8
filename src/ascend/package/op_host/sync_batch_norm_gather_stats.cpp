// SyncBatchNormGatherStats for the graph engine.

#include <bit>

#include "ascend/package/op_host/contexts.hpp"
#include "ascend/tiling/gather_stats.hpp"
#include "ascend/tiling/infer.hpp"

namespace axisfold::ascend::package::gather {
namespace {

constexpr const char* kName = "SyncBatchNormGatherStats";
constexpr std::size_t kOutputs = 4;
enum Place : std::size_t { kSum, kSquareSum, kCount, kMean, kVariance };
constexpr const char* kInputs[] = {"total_sum", "total_square_sum", "sample_count", "mean",
                                   "variance"};
enum Attribute : std::size_t { kMomentum, kEps };

ge::graphStatus infer_shape(gert::InferShapeContext* given) {
  return guard(kName, [&] {
    gert::InferShapeContext& context = required(given, "the context");
    const auto refine = [&](Place place, const Dims& known) {
      return common_shape(kInputs[place], input_shape(context, place, kInputs[place]), known);
    };
    const Dims matrix = refine(kSquareSum, refine(kSum, {kUnknownSize, kUnknownSize}));
    refine(kCount, {matrix[0]});
    const Dims channels = refine(kVariance, refine(kMean, {matrix[1]}));
    for (std::size_t i = 0; i < kOutputs; ++i) set_output_shape(context, i, channels);
  });
}

ge::graphStatus tile(gert::TilingContext* given) {
  return guard(kName, [&] {
    gert::TilingContext& context = required(given, "the context");
    const auto input = [&](Place place) { return input_tensor(context, place, kInputs[place]); };
    GatherStatsProblem problem{input(kSum),
                               input(kSquareSum),
                               input(kCount),
                               {input(kMean), input(kVariance), input(kMean), input(kMean)},
                               attribute<float>(context, kMomentum, "momentum"),
                               attribute<float>(context, kEps, "eps")};
    check_gather_stats(problem);
    // Addresses are not known yet. Tile for outputs that each start a cache line, far apart. The
    // scalar kernel's entry checks that they do.
    for (std::uintptr_t i = 0; i < kOutputs; ++i) {
      problem.outputs[i].data = std::bit_cast<void*>(i << 56U);
    }
    const GatherStatsTiling tiling = tile_gather_stats(problem, platform_of(context));
    submit(context, tiling, {tiling.launch.blocks, tiling.launch.key, false});
  });
}

/// Each float type, with counts of int32 and then of each float type.
template <class Tensors>
void declare_tensors(Tensors& tensors, const std::vector<ge::DataType>& floats) {
  std::vector<ge::DataType> values;
  std::vector<ge::DataType> counts;
  for (const ge::DataType dtype : floats) {
    values.insert(values.end(), floats.size() + 1, dtype);
    counts.push_back(ge::DT_INT32);
    counts.insert(counts.end(), floats.begin(), floats.end());
  }
  for (const Place place : {kSum, kSquareSum, kCount}) {
    declare(tensors.Input(kInputs[place]).AutoContiguous(), place == kCount ? counts : values);
  }
  for (const Place place : {kMean, kVariance}) declare(tensors.Input(kInputs[place]), values);
  // An output with an input's name is that input, updated in place.
  for (const char* name : {"batch_mean", "batch_invstd", kInputs[kMean], kInputs[kVariance]}) {
    declare(tensors.Output(name), values);
  }
}

}  // namespace
}  // namespace axisfold::ascend::package::gather

namespace ops {

class SyncBatchNormGatherStats : public OpDef {
 public:
  explicit SyncBatchNormGatherStats(const char* name) : OpDef(name) {
    using namespace axisfold::ascend::package;
    gather::declare_tensors(*this, {ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16});
    Attr("momentum").AttrType(OPTIONAL).Float(0.1F);
    Attr("eps").AttrType(OPTIONAL).Float(1e-5F);
    SetInferShape(gather::infer_shape).SetInferDataType(infer_dtype_of_input<gather::kOutputs>);
    offer_on_vector_chips(AICore().SetTiling(gather::tile));
    OpAICoreConfig scalar = any_shape_and_rank();
    gather::declare_tensors(scalar, {ge::DT_FLOAT, ge::DT_FLOAT16});
    AICore().AddConfig("ascend310p", scalar);
  }
};

OP_ADD(SyncBatchNormGatherStats);

}  // namespace ops
