// What a program can hand over as it has it: Eigen's objects, sizes of any type, numbers.

#include <gtest/gtest.h>

#include <Eigen/Core>
#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <unsupported/Eigen/CXX11/Tensor>
#include <vector>

#include "api/expect_error.hpp"
#include "axisfold/axisfold.hpp"
#include "axisfold/values.hpp"

namespace {

namespace af = axisfold;

template <class Matrix>
class EigenObjects : public testing::Test {
 protected:
  static Matrix sample(Eigen::Index rows, Eigen::Index columns) {
    Matrix matrix(rows, columns);
    for (Eigen::Index i = 0; i < matrix.size(); ++i) {
      matrix(i / columns, i % columns) = static_cast<float>(i * i % 23);
    }
    return matrix;
  }
};

using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using StorageOrders = testing::Types<Eigen::MatrixXf, RowMajor>;
TYPED_TEST_SUITE(EigenObjects, StorageOrders);

/// The view has the object's shape, and finds each element where Eigen does.
template <class Object>
void expect_same_elements(const Object& object, const af::Dims& shape) {
  const af::View view = object;
  ASSERT_EQ(view.shape(), shape);
  const af::Dims& strides = view.byte_strides();
  for (Eigen::Index row = 0; row < object.rows(); ++row) {
    for (Eigen::Index column = 0; column < object.cols(); ++column) {
      const std::int64_t offset =
          view.rank() == 1 ? (row + column) * strides[0] : row * strides[0] + column * strides[1];
      const void* found = static_cast<const std::byte*>(view.data()) + offset;
      EXPECT_EQ(*static_cast<const float*>(found), object(row, column));
    }
  }
}

TYPED_TEST(EigenObjects, KeepTheirShapeAndStrides) {
  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  const TypeParam matrix = this->sample(5, 7);
  expect_same_elements(matrix, {5, 7});
  expect_same_elements(matrix.transpose(), {7, 5});
  expect_same_elements(matrix.array(), {5, 7});
  expect_same_elements(matrix.row(2), {7});
  expect_same_elements(matrix.col(3).tail(4), {4});
  expect_same_elements(matrix.diagonal(1), {5});
  expect_same_elements(matrix.block(1, 2, 3, 4), {3, 4});
  expect_same_elements(matrix.block(1, 2, 1, 4), {1, 4});
  expect_same_elements(matrix.topRows(0), {0, 7});
  expect_same_elements(Eigen::Ref<const TypeParam>(matrix.block(2, 1, 2, 5)), {2, 5});
  expect_same_elements(Eigen::Map<const TypeParam, 0, Strides>(matrix.data(), 3, 2, {9, 2}),
                       {3, 2});
}

TYPED_TEST(EigenObjects, ARowIsReadAndWrittenWhereItLies) {
  TypeParam matrix(2, 3);
  matrix << 1, 2, 3, 10, 20, 30;
  float total = 0;
  af::sum(matrix.row(0), total);
  EXPECT_EQ(total, 6);

  TypeParam results = TypeParam::Constant(2, 3, -1);
  af::sum(matrix, results.row(0), {.axes = 0});
  TypeParam expected(2, 3);
  expected << 11, 22, 33, -1, -1, -1;
  EXPECT_EQ(results, expected);
}

TYPED_TEST(EigenObjects, BlocksAreInputsAndOutputs) {
  const TypeParam matrix = this->sample(5, 7);
  TypeParam results = TypeParam::Zero(6, 6);
  TypeParam expected = results;
  af::max(matrix.block(1, 2, 3, 4), results.block(2, 1, 3, 1), {.axes = 1, .keepdims = true});
  for (int row = 0; row < 3; ++row) {
    expected(2 + row, 1) = matrix.row(1 + row).segment(2, 4).maxCoeff();
  }
  EXPECT_EQ(results, expected);
  EXPECT_EQ(af::sum(matrix.block(1, 2, 3, 4)), matrix.block(1, 2, 3, 4).sum());
}

TYPED_TEST(EigenObjects, AShapeIsLaidOverEvenlySpacedElements) {
  const TypeParam matrix = this->sample(4, 6);
  std::vector<float> sums(2);
  af::sum({matrix.row(1), {2, 3}}, sums, {.axes = 1});
  EXPECT_EQ(sums, (std::vector{matrix.row(1).head(3).sum(), matrix.row(1).tail(3).sum()}));

  // Its own shape means the object itself, in either storage order.
  EXPECT_EQ(af::View(matrix, {4, 6}).byte_strides(), af::View(matrix).byte_strides());
  af::sum({matrix.topRows(2), {2, 1, 6, 1}}, sums, {.axes = {1, 2, 3}});
  EXPECT_EQ(sums, (std::vector{matrix.row(0).sum(), matrix.row(1).sum()}));
  expect_error(Kind::value, "is not evenly spaced",
               [&] { af::View(matrix.block(0, 0, 2, 3), {6}); });
  expect_error(Kind::value, "24 elements", [&] { af::View(matrix, {5, 5}); });
}

TEST(Containers, OneMatrixHoldsTheInputAndTheOutput) {
  Eigen::MatrixXf table{{1, 2, 3}, {10, 20, 30}, {0, 0, 0}};
  axisfold::sum(table.topRows(2), table.row(2), {.axes = 0});  // 11, 22, 33
  EXPECT_EQ(table.row(2), Eigen::RowVector3f(11, 22, 33));
  EXPECT_EQ(af::sum((table * 2).eval()), 264);
}

TEST(Containers, OnlyRowMajorElementsTakeAnotherShape) {
  Eigen::MatrixXf columns{{1, 2, 3}, {10, 20, 30}};
  const RowMajor rows = columns;
  std::vector<float> sums(3);
  af::sum({rows, {3, 2}}, sums, {.axes = 1});
  EXPECT_EQ(sums, (std::vector<float>{3, 13, 50}));
  EXPECT_EQ(af::View(Eigen::MatrixXf(0, 3), {3, 0}).size(), 0);

  const char* advice = "pass the object alone, or {pointer, shape}";
  expect_error(Kind::value, advice, [&] { af::sum({columns, {3, 2}}, sums, {.axes = 1}); });
  expect_error(Kind::value, advice,
               [&] { return af::sum({rows, {6}}, {.weights = {{columns, {6}}}}); });
  expect_error(Kind::value, advice, [&] { af::standardize({rows, {6}}, {columns, {6}}); });
  EXPECT_EQ(af::sum(rows, {.weights = columns}), 1414);
  af::sum({columns.data(), {3, 2}}, sums, {.axes = 1});
  EXPECT_EQ(sums, (std::vector<float>{11, 22, 33}));
}

TEST(Containers, ASquareMatrixInItsOwnShapeIsItself) {
  const Eigen::Matrix2f columns{{1, 2}, {10, 20}};
  std::vector<float> sums(2);
  af::sum({columns, {2, 2}}, sums, {.axes = 0});
  EXPECT_EQ(sums, (std::vector<float>{11, 22}));
}

template <class Order>
class EigenTensors : public testing::Test {};

using TensorOrders = testing::Types<std::integral_constant<int, Eigen::ColMajor>,
                                    std::integral_constant<int, Eigen::RowMajor>>;
TYPED_TEST_SUITE(EigenTensors, TensorOrders);

TYPED_TEST(EigenTensors, KeepTheirAxesAloneOrWithTheirShape) {
  Eigen::Tensor<float, 2, TypeParam::value> tensor(2, 3);
  tensor.setValues({{1, 2, 3}, {10, 20, 30}});
  const Eigen::TensorMap<const decltype(tensor)> map(tensor.data(), 2, 3);
  const Eigen::TensorFixedSize<float, Eigen::Sizes<2, 3>, TypeParam::value> fixed = tensor;
  for (const af::View& view : std::vector<af::View>{
           tensor, {tensor, {2, 3}}, map, {map, {2, 3}}, fixed, {fixed, {2, 3}}}) {
    std::vector<float> sums(3);
    af::sum(view, sums, {.axes = 0});
    EXPECT_EQ(sums, (std::vector<float>{11, 22, 33}));
  }
  static_assert(std::is_same_v<decltype(af::sum(map)), float>);
  static_assert(!std::is_convertible_v<decltype(map), af::MutableView>);
  static_assert(!std::is_convertible_v<decltype(tensor * 2.0F), af::View>);
  EXPECT_EQ(af::argmax(tensor, {.where = std::array{true, true, false}}), 4);
}

TYPED_TEST(EigenTensors, AreOperandsAndOutputsBesideTheOtherOrder) {
  Eigen::Tensor<double, 3, TypeParam::value> x(2, 3, 4);
  Eigen::Tensor<double, 3, 1 - TypeParam::value> weights(2, 3, 4);
  Eigen::Tensor<double, 2, TypeParam::value> found(2, 4);
  Eigen::Matrix<double, 2, 4> wanted = Eigen::Matrix<double, 2, 4>::Zero();
  for (int i = 0; i < 24; ++i) {
    x(i / 12, i / 4 % 3, i % 4) = i * i;
    weights(i / 12, i / 4 % 3, i % 4) = i % 7;
    wanted(i / 12, i % 4) += i * i * (i % 7);
  }
  af::sum(x, {found, {2, 4}}, {.axes = 1, .weights = weights});
  for (int i = 0; i < 8; ++i) EXPECT_EQ(found(i / 4, i % 4), wanted(i / 4, i % 4));

  Eigen::Tensor<double, 0, TypeParam::value> total;
  af::sum(found, total);
  EXPECT_EQ(total(), wanted.sum());
}

TEST(Containers, AColumnMajorTensorTakesNoOtherShape) {
  const Eigen::Tensor<float, 2> tensor(2, 3);
  expect_error(Kind::value, "in row-major order", [&] { af::View(tensor, {3, 2}); });
}

TEST(Containers, ThePartsOfAComplexVectorAreStrided) {
  Eigen::Vector2cd numbers(std::complex(1.0, 10.0), std::complex(2.0, 20.0));
  EXPECT_EQ(af::sum(numbers), std::complex(3.0, 30.0));
  const af::View imaginary = numbers.imag();
  EXPECT_EQ(af::sum(imaginary), 30);
}

struct Plain {
  std::array<float, 4> values{1, 2, 3, 4};
  [[nodiscard]] const float* data() const { return values.data(); }
  [[nodiscard]] std::size_t size() const { return values.size(); }
};
struct WithStride : Plain {
  [[nodiscard]] int stride() const;
};
struct WithStrideOfAxis : Plain {
  [[nodiscard]] std::size_t stride(int axis) const;
};
struct WithStridingOperation : Plain {
  [[nodiscard]] Plain stride(int step) const;
};
struct WithStrides : Plain {
  std::array<int, 1> strides;
};
struct WithContiguousIterators : WithStrides {
  [[nodiscard]] const float* begin() const { return data(); }
};

template <class T>
constexpr bool kIsInput =
    std::is_convertible_v<T, af::View> || std::is_constructible_v<af::View, T, const af::Dims&>;

TEST(Containers, UnknownStridesDoNotCompile) {
  EXPECT_EQ(af::sum(Plain()), 10);
  EXPECT_EQ(af::sum(WithContiguousIterators()), 10);
  EXPECT_EQ(af::sum(WithStridingOperation()), 10);
  static_assert(!kIsInput<WithStride> && !kIsInput<WithStrideOfAxis> &&
                !kIsInput<const WithStrides&>);
  static_assert(!kIsInput<decltype(Eigen::VectorXf() * 2)>);
  static_assert(!kIsInput<decltype(Eigen::VectorXf().reverse())>);
  static_assert(!std::is_convertible_v<const Eigen::VectorXf&, af::MutableView>);
  static_assert(!std::is_convertible_v<Eigen::Map<const Eigen::VectorXf>, af::MutableView>);
}

TEST(Containers, SizesAndAxesHaveAnyIntegerType) {
  const std::vector<double> values{1, 2, 3, 10, 20, 30};
  const std::size_t rows = 2;
  const std::size_t columns = values.size() / rows;
  std::vector<double> sums(rows);
  af::sum({values, {rows, columns}}, sums, {.axes = {rows - 1}});
  EXPECT_EQ(sums, (std::vector<double>{6, 60}));

  const std::vector<std::size_t> axes{0, 2};
  af::sum({values.data(), {columns, rows, 1}, {1, columns, -1}}, sums, {.axes = axes});
  EXPECT_EQ(sums, (std::vector<double>{6, 60}));
  EXPECT_EQ(af::reduced_shape({rows, columns}, {.axes = std::vector<int>()}), (af::Dims{2, 3}));
  const std::vector<std::size_t> wrapped{rows - 3};
  expect_error(Kind::value, "18446744073709551615 is too large", [&] { return af::Dims(wrapped); });
  expect_error(Kind::value, "18446744073709551615 is too large",
               [&] { af::View(values.data(), {sums.size() - 3}); });
}

TEST(Containers, AMeanMayBeANumberThatTheOptionsKeep) {
  const std::vector<double> values{1, 3};
  std::vector<af::VarianceOptions> options{{.mean = 1}, {.mean = 0.0}, {.mean = af::mean(values)}};
  options.resize(100);  // The copies outlive the originals.
  options[3].mean = -1.0F;
  options[4].mean = options[3].mean;
  options[3].mean = std::nullopt;
  const std::array expected{2.0, 5.0, 1.0, 1.0, 10.0};
  double variance = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    af::var(values, variance, options[i]);
    EXPECT_EQ(variance, expected[i]);
  }
  af::Plan("var", values, variance, {.mean = 0.0}).run(values, variance, {.mean = 3.0});
  EXPECT_EQ(variance, 2);
}

TEST(Containers, AMeanMayStillBeAnyView) {
  const std::vector<double> values{1, 3};
  std::vector<double> center{0};
  const std::optional<af::View> optional = center;
  const std::vector<af::VarianceOptions> options{{.mean = center},
                                                 {.mean = center[0]},
                                                 {.mean = optional},
                                                 {.mean = af::View(center)},
                                                 {.mean = {{center.data(), {1}}}}};
  center[0] = 1;
  for (const af::VarianceOptions& each : options) {
    double variance = 0;
    af::var(values, variance, each);
    EXPECT_EQ(variance, 2);
  }
}

}  // namespace
