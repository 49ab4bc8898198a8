#include "card/self_check/checks.hpp"

#include <cmath>
#include <utility>

namespace axisfold::self_check {
namespace {

constexpr std::int64_t kMiddleAxis = 1;
constexpr axisfoldCardAxes kMiddle{&kMiddleAxis, 1};

Formula waves(double offset, double scale = 1) {
  return [=](std::int64_t i) { return scale * (offset + static_cast<double>(i * 37 % 101) / 32); };
}

/// A reduction of [outer, terms, inner] over its middle axis.
struct Middle {
  std::int64_t outer, terms, inner;

  [[nodiscard]] Shape input() const { return {outer, terms, inner}; }
  [[nodiscard]] Shape output() const { return {outer, inner}; }
  /// For each output, the average of `term` over its inputs, divided by terms - `correction`.
  [[nodiscard]] std::vector<double> averages(const Formula& term, int correction = 0) const {
    std::vector<double> sums(outer * inner);
    for (std::int64_t i = 0; i < outer * terms * inner; ++i) {
      sums[output_of(i)] += term(i);
    }
    for (double& sum : sums) sum /= static_cast<double>(terms - correction);
    return sums;
  }
  [[nodiscard]] std::int64_t output_of(std::int64_t i) const {
    return i / (terms * inner) * inner + i % inner;
  }
};

Formula each_of(const std::vector<double>& values) {
  return [values](std::int64_t i) { return values[i]; };
}

Formula roots_of(const std::vector<double>& values) {
  return [values](std::int64_t i) { return std::sqrt(values[i]); };
}

void check_logic(Bench& bench, const Middle& shape, aclDataType dtype) {
  const std::int64_t rare = size_of(shape.input()) * 2 / 3;
  const std::int64_t decided = shape.output_of(rare);
  const Tensor one_false =
      bench.upload(dtype, shape.input(), [&](std::int64_t i) { return i == rare ? 0 : -7; });
  const Tensor one_true =
      bench.upload(dtype, shape.input(), [&](std::int64_t i) { return i == rare ? -7 : 0; });
  const Tensor all = bench.blank(dtype == ACL_INT8 ? dtype : ACL_BOOL, shape.output());
  const Tensor any = bench.blank(ACL_BOOL, shape.output());
  if (dtype == ACL_INT8) {
    bench.run(axisfoldCardReduceAllGetWorkspaceSize, axisfoldCardReduceAll, one_false.handle,
              &kMiddle, false, all.handle);
  } else {
    bench.run(axisfoldCardAllGetWorkspaceSize, axisfoldCardAll, one_false.handle, &kMiddle, false,
              all.handle);
  }
  bench.run(axisfoldCardAnyGetWorkspaceSize, axisfoldCardAny, one_true.handle, &kMiddle, false,
            any.handle);
  bench.expect(all, [&](std::int64_t output) { return output != decided; });
  bench.expect(any, [&](std::int64_t output) { return output == decided; });
}

/// An input, with its exact means and unbiased variances.
struct Sample {
  Sample(Bench& bench, const Middle& shape, aclDataType dtype, const Formula& formula)
      : x(bench.upload(dtype, shape.input(), formula)),
        values(bench.download(x)),
        means(shape.averages(each_of(values))),
        variances(shape.averages(
            [&](std::int64_t i) { return std::pow(values[i] - means[shape.output_of(i)], 2); },
            1)) {}

  Tensor x;
  std::vector<double> values, means, variances;
};

void check_var_mean(Bench& bench, const Middle& shape, aclDataType dtype) {
  const Sample sample(bench, shape, dtype, waves(dtype == ACL_FLOAT ? 1000 : 3));
  const Tensor variance = bench.blank(dtype, shape.output());
  const Tensor mean = bench.blank(dtype, shape.output());
  bench.run(axisfoldCardVarMeanGetWorkspaceSize, axisfoldCardVarMean, sample.x.handle, &kMiddle, 1,
            false, variance.handle, mean.handle);
  bench.expect(variance, each_of(sample.variances));
  bench.expect(mean, each_of(sample.means));
}

void check_given_mean(Bench& bench, const Middle& shape, aclDataType dtype) {
  const Tensor x = bench.upload(dtype, shape.input(), waves(3));
  const Tensor mean = bench.upload(dtype, shape.input(), [](std::int64_t i) { return i % 3; });
  const Tensor deviation = bench.blank(dtype, shape.output());
  const std::vector<double> values = bench.download(x);
  bench.run(axisfoldCardReduceStdV2UpdateGetWorkspaceSize, axisfoldCardReduceStdV2Update, x.handle,
            mean.handle, &kMiddle, true, true, false, 1, deviation.handle);
  bench.expect(
      deviation,
      roots_of(shape.averages(
          [&](std::int64_t i) { return std::pow(values[i] - static_cast<double>(i % 3), 2); }, 1)));
}

void check_other_moments(Bench& bench) {
  const Middle shape{5, 100, 3};
  const Sample sample(bench, shape, ACL_FLOAT, waves(3));
  // Its sums and its squares overflow float32.
  const Sample huge(bench, shape, ACL_FLOAT, waves(3, 1e37));
  const auto run = [&](const Formula& exact, auto first, auto second, auto... arguments) {
    const Tensor out = bench.blank(ACL_FLOAT, shape.output());
    bench.run(first, second, arguments..., out.handle);
    bench.expect(out, exact);
  };
  const Tensor deviation = bench.blank(ACL_FLOAT, shape.output());
  run(each_of(sample.means), axisfoldCardMeanGetWorkspaceSize, axisfoldCardMean, sample.x.handle,
      &kMiddle, false, ACL_FLOAT);
  run(each_of(sample.variances), axisfoldCardVarGetWorkspaceSize, axisfoldCardVar, sample.x.handle,
      &kMiddle, true, false);
  run(each_of(sample.variances), axisfoldCardVarCorrectionGetWorkspaceSize,
      axisfoldCardVarCorrection, sample.x.handle, &kMiddle, 1, false);
  run(roots_of(sample.variances), axisfoldCardStdGetWorkspaceSize, axisfoldCardStd, sample.x.handle,
      &kMiddle, 1, false);
  run(each_of(huge.means), axisfoldCardStdMeanCorrectionGetWorkspaceSize,
      axisfoldCardStdMeanCorrection, huge.x.handle, &kMiddle, 1, false, deviation.handle);
  bench.expect(deviation, roots_of(huge.variances));
}

/// `parts` is 2 for complex elements.
void check_nrm2(Bench& bench, int parts, std::int64_t stride) {
  constexpr std::int64_t kCount = 20'011;
  const Tensor x = bench.upload(ACL_FLOAT, {kCount, stride, parts}, waves(-1, 1e30));
  const Tensor result = bench.blank(ACL_FLOAT, {1});
  const std::vector<double> values = bench.download(x);
  double squares = 0;
  for (std::int64_t i = 0; i < x.size; ++i) {
    squares += i / parts % stride == 0 ? values[i] * values[i] : 0;
  }
  axisfoldCardBlas* handle = nullptr;
  require(axisfoldCardBlasCreate(&handle), "axisfoldCardBlasCreate");
  const std::unique_ptr<axisfoldCardBlas, int (*)(axisfoldCardBlas*)> owner(
      handle, axisfoldCardBlasDestroy);
  require(axisfoldCardBlasSetStream(handle, bench.stream()), "axisfoldCardBlasSetStream");
  const auto norm = parts == 1 ? axisfoldCardSnrm2 : axisfoldCardScnrm2;
  require(norm(handle, kCount, static_cast<const float*>(x.data), stride,
               static_cast<float*>(result.data)),
          "the norm");
  bench.expect(result, roots_of({squares}));
}

void check_gather_stats(Bench& bench, const Middle& shape, aclDataType dtype) {
  const Tensor sums = bench.upload(dtype, {shape.terms, shape.inner}, waves(0));
  const Tensor squares = bench.upload(dtype, {shape.terms, shape.inner}, waves(20));
  const Tensor counts = bench.upload(ACL_INT32, {shape.terms}, [](std::int64_t) { return 1; });
  const Tensor running_mean = bench.upload(dtype, {shape.inner}, waves(1));
  const Tensor running_variance = bench.upload(dtype, {shape.inner}, waves(1));
  const Tensor mean = bench.blank(dtype, {shape.inner});
  const Tensor invstd = bench.blank(dtype, {shape.inner});
  const std::vector<double> past = bench.download(running_mean);
  const std::vector<double> means = shape.averages(each_of(bench.download(sums)));
  const std::vector<double> mean_squares = shape.averages(each_of(bench.download(squares)));
  bench.run(axisfoldCardSyncBatchNormGatherStatsGetWorkspaceSize,
            axisfoldCardSyncBatchNormGatherStats, sums.handle, squares.handle, counts.handle,
            running_mean.handle, running_variance.handle, 0.1F, 1e-5F, mean.handle, invstd.handle);
  const auto variance = [&](std::int64_t c) { return mean_squares[c] - means[c] * means[c]; };
  const auto count = static_cast<double>(shape.terms);
  bench.expect(running_mean, [&](std::int64_t c) { return 0.9 * past[c] + 0.1 * means[c]; });
  bench.expect(running_variance, [&](std::int64_t c) {
    return 0.9 * past[c] + 0.1 * variance(c) * count / (count - 1);
  });
  bench.expect(mean, each_of(means));
  bench.expect(invstd, [&](std::int64_t c) { return 1 / std::sqrt(variance(c) + 1e-5); });
}

}  // namespace

std::vector<Check> all_checks() {
  using Named = std::pair<std::string, Middle>;
  using Typed = std::pair<std::string, aclDataType>;
  const std::vector<Named> reductions{
      {"whole", {1, 60'003, 1}},       {"packed rows", {5001, 3, 1}},
      {"short rows", {301, 37, 1}},    {"long rows", {3, 10'001, 1}},
      {"short columns", {2, 5, 1001}}, {"long columns", {2, 401, 35}}};
  const std::vector<Typed> floats{
      {"float32", ACL_FLOAT}, {"float16", ACL_FLOAT16}, {"bfloat16", ACL_BF16}};
  std::vector<Check> checks;
  const auto add = [&](const char* op, const char* name, const auto& check,
                       const std::vector<Typed>& dtypes, const std::vector<Named>& shapes) {
    for (const Typed& dtype : dtypes) {
      for (const Named& shape : shapes) {
        checks.push_back({op, name + (", " + dtype.first) + ", " + shape.first,
                          [=](Bench& bench) { check(bench, shape.second, dtype.second); }});
      }
    }
  };
  add("reduce_all", "ReduceAll and Any", check_logic, {{"int8", ACL_INT8}}, reductions);
  add("reduce_all", "All and Any", check_logic, {floats[0], floats[2]}, reductions);
  add("reduce_std_v2_update", "ReduceStdV2Update", check_given_mean, floats, reductions);
  add("reduce_std_v2_update", "VarMean", check_var_mean, floats, reductions);
  checks.push_back({"reduce_std_v2_update", "Mean, Var, VarCorrection, Std and StdMeanCorrection",
                    check_other_moments});
  add("sync_batch_norm_gather_stats", "SyncBatchNormGatherStats", check_gather_stats, floats,
      {{"few rows", {1, 8, 1001}}, {"many rows", {1, 2500, 20}}});
  for (const std::int64_t stride : {1, 3}) {
    const std::string suffix = ", stride " + std::to_string(stride);
    checks.push_back(
        {"snrm2", "Snrm2" + suffix, [=](Bench& bench) { check_nrm2(bench, 1, stride); }});
    checks.push_back(
        {"scnrm2", "Scnrm2" + suffix, [=](Bench& bench) { check_nrm2(bench, 2, stride); }});
  }
  return checks;
}

}  // namespace axisfold::self_check
