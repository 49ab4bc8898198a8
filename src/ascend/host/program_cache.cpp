#include "ascend/host/program_cache.hpp"

#include <bit>

namespace axisfold::ascend {

ProgramCache::Key ProgramCache::key_of(const Platform& platform, const Recipe& recipe) {
  // A field that is added to either struct stops these lines compiling, until the key has it too.
  const auto& [op, tensors, reduced, keepdim, correction, conventions, momentum, eps] = recipe;
  const auto& [fixed, mean_dtype] = conventions;
  Key key;
  key.reserve(64);
  const auto add = [&](auto... values) { (key.push_back(static_cast<std::int64_t>(values)), ...); };
  add(platform.arch, platform.cores, platform.ub_bytes, op.has_value(), op.value_or(core::Op{}));
  add(reduced, keepdim, correction, mean_dtype);
  add(fixed.has_value(), std::bit_cast<std::int64_t>(fixed.value_or(0)));
  add(std::bit_cast<std::int32_t>(momentum), std::bit_cast<std::int32_t>(eps));
  for (const Tensor& tensor : tensors) {
    add(tensor.dtype, tensor.shape.size());
    key.insert(key.end(), tensor.shape.begin(), tensor.shape.end());
    key.insert(key.end(), tensor.strides.begin(), tensor.strides.end());
  }
  return key;
}

ProgramCache::Shared ProgramCache::find(const Platform& platform, const Recipe& recipe,
                                        const std::function<Program()>& build) {
  const Key key = key_of(platform, recipe);
  std::unique_lock lock(mutex_);
  if (const auto kept = by_key_.find(key); kept != by_key_.end()) {
    by_last_use_.splice(by_last_use_.end(), by_last_use_, kept->second);
    return kept->second->program;
  }
  lock.unlock();  // Other threads need not wait while this one builds.
  Shared program = std::make_shared<const Program>(build());
  std::list<Entry> added{{key, program}};
  lock.lock();
  if (by_key_.emplace(key, added.begin()).second) by_last_use_.splice(by_last_use_.end(), added);
  if (by_key_.size() > capacity_) {
    by_key_.erase(by_last_use_.front().key);
    by_last_use_.pop_front();
  }
  return program;
}

}  // namespace axisfold::ascend
