// ReduceAll for the graph engine.

#include "ascend/package/op_host/contexts.hpp"
#include "ascend/tiling/infer.hpp"
#include "ascend/tiling/reductions.hpp"

namespace axisfold::ascend::package::reduce_all {
namespace {

constexpr const char* kName = "ReduceAll";
enum Attribute : std::size_t { kDim, kKeepdim };

ge::graphStatus infer_shape(gert::InferShapeContext* given) {
  return guard(kName, [&] {
    gert::InferShapeContext& context = required(given, "the context");
    const Dims shape = reduced_partial_shape(input_shape(context, 0, "self"),
                                             list_attribute(context.GetAttrs(), kDim),
                                             attribute<bool>(context, kKeepdim, "keepdim"));
    set_output_shape(context, 0, shape.empty() ? Dims{1} : shape);
  });
}

ge::graphStatus tile(gert::TilingContext* given) {
  return guard(kName, [&] {
    gert::TilingContext& context = required(given, "the context");
    const Platform platform = platform_of(context);
    require_vector_kernels(platform, kName);
    const Tensor x = input_tensor(context, 0, "self");
    const Dims dims = list_attribute(context.GetAttrs(), kDim);
    infer_reduce_all(x.type(), dims, false);
    const ReduceAllTiling tiling = tile_reduce_all(fuse_dense(x, dims), x.dtype, false, platform);
    // The modes share their code, so the key only tells the two kinds of kernel apart.
    submit(context, tiling, {tiling.launch.blocks, tiling.together ? 1 : 0, tiling.together});
  });
}

}  // namespace
}  // namespace axisfold::ascend::package::reduce_all

namespace ops {

class ReduceAll : public OpDef {
 public:
  explicit ReduceAll(const char* name) : OpDef(name) {
    using namespace axisfold::ascend::package;
    const std::vector dtypes{ge::DT_BOOL, ge::DT_INT8};
    declare(Input("self").AutoContiguous(), dtypes);
    declare(Output("out"), dtypes);
    Attr("dim").AttrType(OPTIONAL).ListInt({});
    Attr("keepdim").AttrType(OPTIONAL).Bool(false);
    SetInferShape(reduce_all::infer_shape).SetInferDataType(infer_dtype_of_input<1>);
    offer_on_vector_chips(AICore().SetTiling(reduce_all::tile));
  }
};

OP_ADD(ReduceAll);

}  // namespace ops
