#pragma once

namespace axisfold::self_check {

/// Runs ReduceAll on its published shapes, and prints a table of them. Returns how many failed.
/// On the model, whose speed means nothing, it prints no time and leaves out the large shapes.
int print_reduce_all_times(bool on_model);

}  // namespace axisfold::self_check
