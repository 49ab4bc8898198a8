// The operator package, driven as the graph engine would: definition, inference, tiling, kernel.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "ascend/package/entries.hpp"
#include "ascend/support.hpp"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace axisfold::ascend::testing {
namespace {

using Sizes = std::vector<std::int64_t>;
using Attributes = std::map<std::string, std::any>;
using gert::IntList;

constexpr const char* kAll = "ReduceAll";
constexpr const char* kStd = "ReduceStdV2Update";
constexpr const char* kGather = "SyncBatchNormGatherStats";

const std::map<DType, ge::DataType> kDataTypes{
    {DType::boolean, ge::DT_BOOL},    {DType::int8, ge::DT_INT8},
    {DType::int32, ge::DT_INT32},     {DType::float32, ge::DT_FLOAT},
    {DType::float16, ge::DT_FLOAT16}, {DType::bfloat16, ge::DT_BF16}};

Sizes sizes_of(const Dims& dims) { return {dims.begin(), dims.end()}; }

/// Attributes that are not given take the definition's defaults.
gert::Node node_of(const char* op, const std::vector<gert::Input>& inputs,
                   const Attributes& given) {
  gert::Node node{inputs, {}};
  for (const ops::OpAttrDef& attribute : ops::registry().at(op).attributes) {
    node.attributes.values.push_back(given.contains(attribute.name) ? given.at(attribute.name)
                                                                    : attribute.preset);
  }
  return node;
}

/// What the entry printed if it failed, and otherwise "".
template <class Context>
std::string failure_of(ops::Entry<Context> entry, Context& context) {
  ::testing::internal::CaptureStderr();
  const ge::graphStatus status = entry(&context);
  const std::string message = ::testing::internal::GetCapturedStderr();
  EXPECT_EQ(status == ge::GRAPH_SUCCESS, message.empty());
  return message;
}

struct Inferred {
  std::string failure;
  Sizes shape;  ///< Which all outputs share.
};

Inferred infer(const char* op, const std::vector<Sizes>& shapes,
               const Attributes& attributes = {}) {
  const ops::OpDef& definition = ops::registry().at(op);
  std::vector<gert::Input> inputs;
  inputs.reserve(shapes.size());
  for (const Sizes& shape : shapes) inputs.push_back({ge::DT_FLOAT, {shape}});
  gert::InferShapeContext context{node_of(op, inputs, attributes),
                                  std::vector<gert::Shape>(definition.outputs.size(), {{99}})};
  const std::string failure = failure_of(definition.infer_shape, context);
  for (const gert::Shape& output : context.outputs) EXPECT_EQ(output.dims, context.outputs[0].dims);
  return {failure, context.outputs[0].dims};
}

const Entries& entries_of(Arch arch) {
  if (arch == Arch::arch20) return kEntries2002;
  return arch == Arch::arch22 ? kEntries2201 : kEntries3510;
}

using Kernel = std::function<void(const Entries&, const std::vector<Address>&, Address workspace,
                                  Address tiling)>;
using Operands = std::vector<std::pair<const Array*, Role>>;

/// Infers, tiles and launches one node on the chip. Returns its tiling's context.
gert::TilingContext run(const char* op, const char* soc, const Operands& operands,
                        const Attributes& attributes, const Kernel& kernel) {
  const ops::OpDef& definition = ops::registry().at(op);
  fe::PlatFormInfos device{find_platform(soc).value_or(Platform{})};
  EXPECT_TRUE(definition.core.configs.contains(device.chip.soc)) << soc;
  model::Device model(device.chip);
  std::vector<gert::Input> inputs;
  std::vector<Sizes> shapes;
  std::vector<Address> addresses;
  for (const auto& [array, role] : operands) {
    const Tensor& tensor = array->tensor;
    addresses.push_back(static_cast<Address>(tensor.data));
    model.declare({"an operand", addresses.back(), tensor.reach(), role});
    if (role == Role::output) continue;
    shapes.push_back(sizes_of(tensor.shape));
    inputs.push_back({kDataTypes.at(tensor.dtype), {shapes.back()}});
  }
  const Tensor& output = operands.back().first->tensor;
  EXPECT_EQ(infer(op, shapes, attributes).shape, sizes_of(output.shape));
  gert::InferDataTypeContext types{node_of(op, inputs, attributes),
                                   std::vector(definition.outputs.size(), ge::DT_DOUBLE)};
  EXPECT_EQ(failure_of(definition.infer_dtype, types), "");
  EXPECT_EQ(types.outputs, std::vector(types.outputs.size(), kDataTypes.at(output.dtype)));

  gert::TilingContext tiling{node_of(op, inputs, attributes), &device};
  EXPECT_EQ(failure_of(definition.core.tile, tiling), "");
  tiling.platform = nullptr;
  std::vector<std::uint8_t> workspace(tiling.workspace_bytes);
  model.declare({"the workspace", workspace.data() + model::kSystemWorkspaceBytes,
                 std::ssize(workspace) - model::kSystemWorkspaceBytes, Role::workspace});
  const auto body = [&] {
    kernel(entries_of(device.chip.arch), addresses, workspace.data(), tiling.data.data());
  };
  model.launch(op, {tiling.blocks, tiling.key, device.chip.ub_bytes}, model::Body::of(body));
  EXPECT_EQ(tiling.schedule_mode == 1, model.reports()[0].barriers > 0);
  return tiling;
}

template <class Definitions>
std::string names_of(const Definitions& definitions) {
  std::string names;
  for (const auto& definition : definitions) names += (names.empty() ? "" : " ") + definition.name;
  return names;
}

TEST(Package, DefinesTheOperatorsAsTheirDescriptionsDo) {
  const auto signature = [](const char* op) {
    const ops::OpDef& definition = ops::registry().at(op);
    return names_of(definition.inputs) + "; " + names_of(definition.outputs) + "; " +
           names_of(definition.attributes);
  };
  EXPECT_EQ(signature(kAll), "self; out; dim keepdim");
  EXPECT_EQ(signature(kStd), "x mean; output_var; dim if_std unbiased keepdim correction");
  EXPECT_EQ(signature(kGather),
            "total_sum total_square_sum sample_count mean variance; batch_mean batch_invstd mean "
            "variance; momentum eps");
  for (const auto& [op, definition] : ops::registry()) {
    EXPECT_EQ(definition.core.configs.size(), op == kGather ? 4 : 3);
    for (const auto& [soc, config] : definition.core.configs) {
      EXPECT_TRUE(config.dynamic_shape && config.dynamic_rank) << op << " on " << soc;
      const ops::Tensors& tensors =
          config.inputs.empty() ? static_cast<const ops::Tensors&>(definition) : config;
      for (const ops::OpParamDef& input : tensors.inputs) {
        EXPECT_EQ(input.dtypes.size(), tensors.outputs[0].formats.size()) << op << " on " << soc;
        EXPECT_FALSE(soc == "ascend310p" && std::ranges::count(input.dtypes, ge::DT_BF16) > 0);
      }
    }
  }
}

TEST(Package, InfersShapesWhoseSizesOrRankAreUnknown) {
  const Attributes last{{"dim", IntList{{-1}}}};
  const Attributes every{{"dim", IntList{}}};
  EXPECT_EQ(infer(kAll, {{-1, 3, -1}}, last).shape, (Sizes{-1, 3}));
  EXPECT_EQ(infer(kAll, {{-1, -1}}, {{"dim", IntList{{0}}}, {"keepdim", true}}).shape,
            (Sizes{1, -1}));
  EXPECT_EQ(infer(kAll, {{-2}}, last).shape, Sizes{-2});
  EXPECT_EQ(infer(kAll, {{-2}}).shape, Sizes{1});
  EXPECT_EQ(infer(kAll, {{-2}}, {{"keepdim", true}}).shape, Sizes{-2});
  EXPECT_EQ(infer(kStd, {{-1, 5, 7}, {4, -1, 7}}, last).shape, (Sizes{4, 5}));
  EXPECT_EQ(infer(kStd, {{-2}, {4, -1}}, last).shape, Sizes{4});
  EXPECT_EQ(infer(kStd, {{-2}, {-2}}, every).shape, Sizes{});
  EXPECT_EQ(infer(kGather, {{-2}, {-2}, {-2}, {-2}, {-2}}).shape, Sizes{-1});
  EXPECT_EQ(infer(kGather, {{8, -1}, {-2}, {-1}, {-1}, {5}}).shape, Sizes{5});
}

TEST(Package, RefusesByName) {
  const auto expect = [](const char* words, const std::string& failure) {
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, words, failure);
  };
  const Attributes third{{"dim", IntList{{2}}}};
  const Attributes every{{"dim", IntList{}}};
  expect("ReduceAll: axis 2 is out of bounds", infer(kAll, {{-1, 3}}, third).failure);
  expect("mean has shape [4, 6], but must have shape [-1, 5]",
         infer(kStd, {{-1, 5}, {4, 6}}, every).failure);
  expect("mean is missing", infer(kStd, {{4}}, every).failure);
  expect("total_sum has shape [8]", infer(kGather, {{8}, {-2}, {-2}, {-2}, {-2}}).failure);
  expect("sample_count has shape [7]", infer(kGather, {{8, 5}, {-2}, {7}, {-2}, {-2}}).failure);

  const auto tile = [](const char* op, const Platform& chip, const std::vector<gert::Input>& inputs,
                       const Attributes& attributes = {}) {
    fe::PlatFormInfos device{chip};
    gert::TilingContext context{node_of(op, inputs, attributes), &device};
    const std::string failure = failure_of(ops::registry().at(op).core.tile, context);
    EXPECT_EQ(context.blocks, 0);
    return failure;
  };
  const gert::Input row{ge::DT_FLOAT, {{4}}};
  const gert::Input matrix{ge::DT_FLOAT, {{4, 4}}};
  const gert::Input halves{ge::DT_FLOAT16, {{4}}};
  expect("x is float32 [4], but must be bool", tile(kAll, kAscend910B, {row}));
  expect("self has the data type 11", tile(kAll, kAscend910B, {{ge::DT_DOUBLE, {{4}}}}));
  expect("with the size -1", tile(kAll, kAscend910B, {{ge::DT_BOOL, {{-1}}}}));
  expect("ascend310p has no kernel", tile(kStd, kAscend310P, {row, row}, every));
  expect("mean is float16", tile(kStd, kAscend950, {row, halves}, every));
  expect("correction = 2",
         tile(kStd, kAscend950, {row, row}, {{"dim", IntList{}}, {"correction", std::int64_t{2}}}));
  expect("variance is float16", tile(kGather, kAscend310P, {matrix, matrix, row, row, halves}));
  expect("eps = 0", tile(kGather, kAscend950, {matrix, matrix, row, row, row}, {{"eps", 0.0F}}));
}

TEST(Package, RunsReduceAllUnderBothKeys) {
  Random random;
  for (const char* soc : {"Ascend910B3", "Ascend910_9391", "Ascend950PR_950z"}) {
    std::set<int> keys;
    for (const Shape& shape : {Shape{{70, 37}, {1}, false}, Shape{{3000, 2, 40}, {0, -1}},
                               Shape{{3, 50}, {}, false}, Shape{{5, 0}, {1}}}) {
      Array x(DType::int8, shape.sizes);
      x.set(random.flags(shape.size(), 1, 0, 1 / static_cast<double>(shape.size() + 1)));
      const Array exact(DType::boolean, shape.reduced());
      all(x.view(), exact.view(), shape.options());
      const Array y(DType::int8, shape.reduced().empty() ? Dims{1} : shape.reduced());
      keys.insert(run(kAll, soc, {{&x, Role::input}, {&y, Role::output}},
                      {{"dim", IntList{sizes_of(shape.dims)}}, {"keepdim", shape.keepdim}},
                      [](const Entries& entries, const auto& at, Address workspace,
                         Address tiling) { entries.reduce_all(at[0], at[1], workspace, tiling); })
                      .key);
      EXPECT_EQ(y.values(), exact.values()) << soc << ": " << shape.name();
    }
    EXPECT_EQ(keys, (std::set{0, 1})) << soc;
  }
}

TEST(Package, RunsReduceStdV2UpdateUnderAllFifteenKeysAndDtypes) {
  Random random;
  for (const char* soc : {"Ascend910B3", "Ascend950DT_9591"}) {
    for (std::size_t variant = 0; variant < kFloats.size(); ++variant) {
      std::set<int> keys;
      int trial = 0;
      for (const Shape& shape :
           {Shape{{5, 43}, {0}}, Shape{{1001, 19}, {0}}, Shape{{13, 21}, {1}, false},
            Shape{{1, 40'009}, {1}}, Shape{{70, 0}, {1}}}) {
        const DType dtype = kFloats[variant];
        const bool root = trial % 2 == 1;
        const bool unbiased = trial++ % 3 != 0;
        Array x(dtype, shape.sizes);
        Array mean(dtype, shape.sizes);
        x.set(random.standard_data(shape.size()));
        mean.set(random.standard_data(shape.size()));
        Array exact(DType::float64, shape.reduced());
        (root ? axisfold::std : var)(
            x.view(), exact.view(),
            {shape.options().axes, shape.keepdim, unbiased ? 1.0 : 0.0, mean.view()});
        if (shape.size() == 0) exact.set(Values(exact.tensor.size()));
        const Array y(dtype, shape.reduced());
        keys.insert(
            run(kStd, soc, {{&x, Role::input}, {&mean, Role::input}, {&y, Role::output}},
                {{"dim", IntList{sizes_of(shape.dims)}},
                 {"if_std", root},
                 {"unbiased", unbiased},
                 {"keepdim", shape.keepdim}},
                [&](const Entries& entries, const auto& at, Address workspace, Address tiling) {
                  entries.reduce_std[variant](at[0], at[1], at[2], workspace, tiling);
                })
                .key);
        EXPECT_LE(error_in_tolerances(y, exact), 1) << soc << ": " << shape.name();
      }
      EXPECT_EQ(keys, (std::set{0, 1, 2, 4, 5})) << soc;
    }
  }
}

/// Each row has 2 samples with mean 3 and variance 4. `lead` moves one output off its cache line.
int gather_key(const char* soc, std::int64_t rows, std::int64_t channels, std::int64_t lead = 0) {
  const auto filled = [](DType dtype, const Dims& shape, double value, std::int64_t offset = 0) {
    Array array(dtype, shape, {}, offset);
    array.set(Values(array.tensor.size(), value));
    return array;
  };
  const Array sum = filled(DType::float32, {rows, channels}, 6);
  const Array squares = filled(DType::float32, {rows, channels}, 26);
  const Array counts = filled(DType::int32, {rows}, 2);
  const Array outputs[] = {filled(DType::float32, {channels}, 1),
                           filled(DType::float32, {channels}, 2, lead),
                           {DType::float32, {channels}},
                           {DType::float32, {channels}}};
  const int key =
      run(kGather, soc,
          {{&sum, Role::input},
           {&squares, Role::input},
           {&counts, Role::input},
           {&outputs[0], Role::updated},
           {&outputs[1], Role::updated},
           {&outputs[2], Role::output},
           {&outputs[3], Role::output}},
          {},
          [](const Entries& entries, const auto& at, Address workspace, Address tiling) {
            entries.gather_stats(at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[3], at[4],
                                 workspace, tiling);
          })
          .key;
  const auto count = static_cast<double>(2 * rows);
  const Values expected{1.2, 1.8 + 0.4 * count / (count - 1), 3, 1 / std::sqrt(4 + 1e-5)};
  for (int i = 0; i < 4; ++i) {
    EXPECT_LE(error_in_tolerances(outputs[i], filled(DType::float32, {channels}, expected[i])),
              0.01)
        << soc << ", output " << i;
  }
  return key;
}

TEST(Package, RunsGatherStatsUnderBothKeysAndAtAnyAddress) {
  for (const char* soc : {"Ascend910B3", "ascend950"}) {
    EXPECT_EQ(gather_key(soc, 4, 300), 10001);
    EXPECT_EQ(gather_key(soc, 2500, 3), 20001);
    gather_key(soc, 4, 0);
  }
  for (const std::int64_t lead : {0, 4}) EXPECT_EQ(gather_key("Ascend310P3", 4, 300, lead), 20001);
  gather_key("Ascend310P3", 4, 0);
}

}  // namespace
}  // namespace axisfold::ascend::testing
