// The C++ interface in one page. It exits with 0 if every result is the expected one.

#include <array>
#include <axisfold/axisfold.hpp>
#include <axisfold/values.hpp>
#include <cstdint>
#include <iostream>
#include <vector>

int main() {
  // Three readings of two sensors, row-major.
  const std::vector<float> readings{100001, 50, 100002, 50, 100006, 50};
  std::vector<float> variance(2);
  axisfold::var({readings, {3, 2}}, variance, {.axes = 0, .correction = 1});  // 7, 0

  // A raw pointer with strides: the second sensor alone. The output's type sets the result's.
  double total = 0;
  axisfold::sum({readings.data() + 1, {3}, {2}}, total);  // 150

  // Over every axis, a reduction can return its value.
  const float highest = axisfold::max(readings);                            // 100006
  const double deviation = axisfold::std({readings.data() + 1, {3}, {2}});  // 0

  // Five statistics from one pass, of the elements that a mask selects.
  const std::array is_first_sensor{true, false};
  std::int64_t count = 0;
  float average = 0, spread = 0, least = 0, greatest = 0;
  axisfold::describe({readings, {3, 2}}, {count, average, spread, least, greatest},
                     {.where = is_first_sensor});  // 3, 100003, 2.16, 100001, 100006

  bool plausible = false;
  axisfold::all_between(readings, 0, 2e5, plausible);  // true

  // The mean of each reading and the one before it.
  std::vector<float> smooth(6);
  axisfold::mean({readings, {3, 2}}, {smooth, {3, 2}},
                 {.axes = 0, .over = axisfold::Window{.size = 2, .min_count = 1}});

  // The same statistics, a chunk at a time.
  axisfold::Moments moments({.axes = 0});
  moments.update({readings.data(), {1, 2}}).update({readings.data() + 2, {2, 2}});
  std::vector<double> mean(2);
  moments.mean(mean);  // 100003, 50

  // Checked and planned once, for any number of tensors of this layout.
  std::vector<float> peaks(2);
  const axisfold::Plan plan("max", {readings, {3, 2}}, peaks, {.axes = 0});
  plan.run({readings, {3, 2}}, peaks);  // 100006, 50

  // From here to the end of the block, calls stay on this thread.
  const axisfold::ContextScope one_thread({.threads = 1});

  bool refused = false;
  try {
    axisfold::var(readings, variance, {.axes = 1});
  } catch (const axisfold::Error& error) {
    std::cout << error.what() << '\n';  // axis 1 is out of bounds for array of dimension 1
    refused = error.kind() == axisfold::Error::Kind::axis;
  }

  std::cout << "variance " << variance[0] << ", " << variance[1] << '\n';
  const bool right = variance == std::vector<float>{7, 0} && total == 150 && plausible &&
                     highest == 100006 && deviation == 0 && count == 3 && least == 100001 &&
                     mean == std::vector<double>{100003, 50} && smooth[4] == 100004 &&
                     peaks == std::vector<float>{100006, 50} && refused;
  return right ? 0 : 1;
}
