// ReduceStdV2Update for the graph engine.

#include <string>

#include "ascend/package/op_host/contexts.hpp"
#include "ascend/tiling/infer.hpp"
#include "ascend/tiling/reductions.hpp"

namespace axisfold::ascend::package::reduce_std {
namespace {

constexpr const char* kName = "ReduceStdV2Update";
enum Attribute : std::size_t { kDim, kIfStd, kUnbiased, kKeepdim, kCorrection };

ge::graphStatus infer_shape(gert::InferShapeContext* given) {
  return guard(kName, [&] {
    gert::InferShapeContext& context = required(given, "the context");
    const Dims x =
        common_shape("mean", input_shape(context, 1, "mean"), input_shape(context, 0, "x"));
    set_output_shape(context, 0,
                     reduced_partial_shape(x, list_attribute(context.GetAttrs(), kDim),
                                           attribute<bool>(context, kKeepdim, "keepdim")));
  });
}

std::int64_t correction_of(const gert::TilingContext& context) {
  const auto correction = attribute<std::int64_t>(context, kCorrection, "correction");
  if (correction != 0 && correction != 1) {
    throw Error(Error::Kind::value,
                "correction = " + std::to_string(correction) + ", but must be 0 or 1");
  }
  return attribute<bool>(context, kUnbiased, "unbiased") ? correction : 0;
}

ge::graphStatus tile(gert::TilingContext* given) {
  return guard(kName, [&] {
    gert::TilingContext& context = required(given, "the context");
    const Platform platform = platform_of(context);
    require_vector_kernels(platform, kName);
    const Tensor x = input_tensor(context, 0, "x");
    const Dims dims = list_attribute(context.GetAttrs(), kDim);
    infer_reduce_std(x.type(), input_tensor(context, 1, "mean").type(), dims, false);
    const MomentsProblem problem{x.dtype, x.dtype, Center::expanded, correction_of(context),
                                 attribute<bool>(context, kIfStd, "if_std")};
    const MomentsTiling tiling = tile_moments(fuse_dense(x, dims), problem, platform);
    submit(context, tiling,
           {tiling.launch.blocks, tiling.launch.key, tiling.tiles.groups > 1,
            partials_of(tiling) * size_of(DType::float32)});
  });
}

}  // namespace
}  // namespace axisfold::ascend::package::reduce_std

namespace ops {

class ReduceStdV2Update : public OpDef {
 public:
  explicit ReduceStdV2Update(const char* name) : OpDef(name) {
    using namespace axisfold::ascend::package;
    const std::vector dtypes{ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16};
    declare(Input("x").AutoContiguous(), dtypes);
    declare(Input("mean").AutoContiguous(), dtypes);
    declare(Output("output_var"), dtypes);
    Attr("dim").AttrType(REQUIRED).ListInt();
    Attr("if_std").AttrType(OPTIONAL).Bool(false);
    Attr("unbiased").AttrType(OPTIONAL).Bool(true);
    Attr("keepdim").AttrType(OPTIONAL).Bool(false);
    Attr("correction").AttrType(OPTIONAL).Int(1);
    SetInferShape(reduce_std::infer_shape).SetInferDataType(infer_dtype_of_input<1>);
    offer_on_vector_chips(AICore().SetTiling(reduce_std::tile));
  }
};

OP_ADD(ReduceStdV2Update);

}  // namespace ops
