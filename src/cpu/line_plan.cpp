#include "cpu/line_plan.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/plain.hpp"
#include "cpu/float_environment.hpp"
#include "cpu/schedule/tuning.hpp"
#include "cpu/walk/bindings.hpp"
#include "cpu/walk/tile.hpp"

namespace axisfold::cpu {
namespace {

/// A kernel's planes and one more, each with a single lane.
constexpr int kMaxPlanes = 16;
constexpr int64_t kPitch = Planes::pitch_for(sizeof(double));
constexpr int64_t kPlaneBytes = kMaxPlanes * kPitch;

/// The length of an x that is row-major and reduced as a whole, or else 0. A complex element counts
/// as two.
int64_t line_length(const core::Request& request) {
  const View& x = request.x();
  int64_t length = 1;
  for (int axis = x.rank() - 1; axis >= 0; length *= x.shape()[axis--]) {
    if (x.shape()[axis] == 1) continue;
    if (!core::is_reduced(request.reduced, axis) ||
        x.byte_strides()[axis] != length * size_of(x.dtype())) {
      return 0;
    }
  }
  return core::is_complex(x.dtype()) ? 2 * length : length;
}

}  // namespace

class LinePlan::LineTile final : public Tile {
 public:
  LineTile(const LinePlan& plan, const std::byte* x)
      : Tile({1, plan.length_, plan.choice_.arguments, plan.statistics_, true}),
        plan_(plan),
        x_(x) {}

  void fold(const Fold& pass, Planes context, Planes sums) override {
    fold_first(terms(), pass, context.base, sums.base);
  }
  bool fold_head(const Fold& pass, Planes context, Planes sums) override {
    fold_first(std::min(terms(), Tuning::head_elements), pass, context.base, sums.base);
    return true;
  }
  void first(DType dtype, std::byte* to) override {
    if (dtype == plan_.dtype_) {
      std::memcpy(to, x_, size_of(dtype));
    } else {
      plan_.target_.converter(dtype, plan_.dtype_)(to, x_, 1);
    }
  }
  [[nodiscard]] const std::byte* some_element() const override { return x_; }
  void mean(std::byte* /*doubles*/) const override { fail(); }
  [[nodiscard]] TilePositions positions() const override { fail(); }

 private:
  [[noreturn]] static void fail() { throw std::logic_error("axisfold: a line has only x"); }

  void fold_first(int64_t length, const Fold& pass, std::byte* context, std::byte* sums) const {
    static constexpr int64_t kNoOffset = 0;
    Lines lines;
    lines.input[0] = {x_, &kNoOffset, &kNoOffset, 0, -1};
    lines.sheets = lines.rows = lines.rows_per_visit = 1;
    lines.length = lines.lanes_per_sheet = length;
    lines.context = {context, kPitch};
    lines.sums = {sums, kPitch};
    lines.fresh = true;
    lines.arguments = &arguments();
    lines.max_chain = plan_.choice_.kernel->max_chain;
    lines.reads_neighbours = false;
    pass.rows(lines);
  }

  const LinePlan& plan_;
  const std::byte* const x_;
};

const LinePlan* LinePlan::try_make(const core::Problem& problem, core::Arena& arena) {
  const auto is_native = [](const auto* view) {
    return view == nullptr || view->byte_order() == std::endian::native;
  };
  const int64_t length = line_length(problem.request());
  if (length == 0 || length > kTuning.min_task_work || problem.first_output_slot() != 1 ||
      problem.signature().destination == core::Destination::state || !is_native(&problem.x()) ||
      !std::ranges::all_of(problem.tensors().outputs, is_native)) {
    return nullptr;
  }
  auto& plan = arena.make<LinePlan>(problem.signature(), length);
  if (!plan.has_suitable_kernel()) return nullptr;
  if (problem.signature().destination == core::Destination::outputs) {
    plan.choose_finishers(problem.tensors());
  }
  return &plan;
}

[[gnu::flatten]] bool LinePlan::try_run(const core::Request& request) {
  const int64_t length = line_length(request);
  return length > 0 && core::is_plain(request) && try_run_plain(request, length);
}

// Inlined after so many tests, this would look rare to GCC, which would then copy its structs
// slowly.
[[gnu::noinline, gnu::flatten]] bool LinePlan::try_run_plain(const core::Request& request,
                                                             int64_t length) {
  LinePlan plan(core::plain_signature(request), length);
  if (!plan.has_suitable_kernel()) return false;
  plan.choose_finishers(request.tensors);
  core::Addresses addresses;
  addresses[0] = static_cast<std::byte*>(const_cast<void*>(request.x().data()));
  addresses[1] = static_cast<std::byte*>(request.tensors.outputs[0]->data());
  alignas(kMaxVectorBytes) std::array<std::byte, kPlaneBytes> planes;
  plan.run_in(planes.data(), addresses);
  return true;
}

LinePlan::LinePlan(const core::Signature& signature, int64_t length)
    : target_(active_target()),
      choice_(target_.choose(signature)),
      statistics_(signature.row().results),
      dtype_(signature.x()),
      length_(length) {}

bool LinePlan::has_suitable_kernel() const {
  const Kernel& kernel = *choice_.kernel;
  return kernel.input_count == 1 && choice_.screen_count == 0 && !choice_.needs_states &&
         kernel.finisher != nullptr && kernel.work_planes < kMaxPlanes &&
         length_ <= kernel.max_terms && length_ * kernel.work_bytes() <= kTuning.min_task_work &&
         Binding::lanes_for(dtype_, kernel.inputs[0].source) == dtype_;
}

void LinePlan::choose_finishers(const core::Tensors& tensors) {
  for (int i = 0; i < statistics_.size(); ++i) {
    const DType dtype = tensors.outputs[i]->dtype();
    results_[i] = {choice_.kernel->finisher(statistics_[i], dtype), dtype};
  }
}

void LinePlan::run(const core::Addresses& addresses, const core::Resources& resources) const {
  run_in(resources.scratch.take_bytes(kPlaneBytes), addresses);
}

void LinePlan::run_in(std::byte* planes, const core::Addresses& addresses) const {
  const Kernel& kernel = *choice_.kernel;
  const Planes work{planes, kPitch};
  const DefaultFloatEnvironment environment;
  LineTile tile(*this, addresses[0]);
  kernel.scan(tile, work);
  for (int i = 0; i < statistics_.size(); ++i) {
    const auto& [finisher, dtype] = results_[i];
    const bool converts = Binding::lanes_for(dtype, finisher.dtype) != dtype;
    std::byte* const lane = converts ? work.at(kernel.work_planes) : addresses[1 + i];
    finisher.run({work, length_}, 1, choice_.arguments, lane);
    if (converts) target_.converter(dtype, finisher.dtype)(addresses[1 + i], lane, 1);
  }
}

std::string LinePlan::describe() const {
  const std::string length = std::to_string(length_);
  return "shape: reduce " + length + "\nloop: rows, in place\ntile: " + length +
         "\ntasks: 1\ntarget: " + std::string(target_.name);
}

}  // namespace axisfold::cpu
