#include "api/windows.hpp"

#include "cpu/windows/driver.hpp"

namespace axisfold {

void api::move(const core::WindowProblem& problem, const MutableView& output) {
  problem.check_output(output);
  if (output.size() > 0) cpu::windows::run(problem, output);
}

void move_sum(const View& input, std::int64_t window, const MutableView& output,
              const WindowOptions& options) {
  api::move({core::Moving::sum, input, window, options}, output);
}

void move_mean(const View& input, std::int64_t window, const MutableView& output,
               const WindowOptions& options) {
  api::move({core::Moving::mean, input, window, options}, output);
}

void move_var(const View& input, std::int64_t window, const MutableView& output,
              const WindowOptions& options) {
  api::move({core::Moving::var, input, window, options}, output);
}

void move_std(const View& input, std::int64_t window, const MutableView& output,
              const WindowOptions& options) {
  api::move({core::Moving::std, input, window, options}, output);
}

void move_min(const View& input, std::int64_t window, const MutableView& output,
              const WindowOptions& options) {
  api::move({core::Moving::min, input, window, options}, output);
}

void move_max(const View& input, std::int64_t window, const MutableView& output,
              const WindowOptions& options) {
  api::move({core::Moving::max, input, window, options}, output);
}

void move_count(const View& input, std::int64_t window, const MutableView& output,
                const WindowOptions& options) {
  api::move({core::Moving::count, input, window, options}, output);
}

}  // namespace axisfold
