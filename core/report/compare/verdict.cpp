// The verdict in words.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/exact_number.hpp"
#include "base/option_text.hpp"
#include "base/shape.hpp"
#include "base/text.hpp"
#include "compare/printed_limit.hpp"
#include "report/compare/parts.hpp"

namespace sumscope::report {
namespace {

constexpr const char* compare_start =
    "Save the weights before any training in both runs and compare those: if they differ, the "
    "initial seed is not in effect.";
constexpr const char* compare_steps =
    "Save a checkpoint after each of the first steps and give diff the two folders. The size of "
    "the first difference says far more than that of a late one.";
constexpr const char* check_data =
    "Check that both runs see the same batches, augmentation and dropout masks: seed the data "
    "loader, its workers, NumPy and Python's random, and compare the indices of a batch.";
constexpr const char* compare_wider =
    "Compare the gradients, or weights kept in a wider type, which show more.";
constexpr const char* save_start = "Save the starting weights too, and give diff the two folders.";
constexpr const char* keep_times_out = "Keep times, paths and process ids out of what is printed.";
constexpr const char* compare_settings =
    "Compare the learning rate, its schedule, the optimiser's other settings and the scale of the "
    "loss.";
constexpr const char* one_thread =
    "Run both on one thread and the same device, with deterministic algorithms on. If the gap "
    "goes, the order of additions was the cause.";

std::string named(const std::string& name) { return name.empty() ? "the array" : quote(name); }

std::string all_named(std::vector<std::string> columns) {
  for (std::string& name : columns) name = quote(name);
  return join_words(columns, "and");
}

class writer {
 public:
  writer(const diff_report& done, bool threads_varied)
      : pair_(done.because->pair),
        past_(done.because->past),
        sized_(done.because->sized),
        done_(done),
        threads_varied_(threads_varied) {}

  verdict_words write() {
    describe_pairing();
    describe_structure();
    describe_distance();
    suggest_keys();
    conclude();
    describe_the_rest();
    return std::move(out_);
  }

 private:
  void say(std::string sentence) { out_.evidence.push_back(std::move(sentence)); }
  void suggest(std::string sentence) { out_.try_next.push_back(std::move(sentence)); }
  bool started_equal() const { return past_ && !past_->previous.empty(); }
  bool surely_few_steps() const { return sized_.few_steps && !past_->may_be_epochs; }

  template <class Test>
  std::vector<std::string> names_where(const Test& test) const {
    std::vector<std::string> names;
    for (const tensor_diff& t : done_.tensors) {
      if (test(t)) names.push_back(named(t.name));
    }
    return names;
  }

  std::string culprits() const {
    std::vector<std::string> names;
    names.reserve(sized_.culprits.size());
    for (const std::size_t i : sized_.culprits) names.push_back(named(done_.tensors[i].name));
    return some_of(names);
  }

  void suggest_culprits() {
    suggest(fmt::format(
        "Look at what sets {} apart: the backward pass, freezing, or a parameter group.",
        culprits()));
  }

  std::string after_equal_weights() const {
    if (past_->may_be_epochs) return "From identical weights";
    return (past_->steps == 1U ? "One step" : counted(*past_->steps, "step")) +
           " after identical weights";
  }

  void describe_pairing() {
    if (!pair_.pairing) return;
    const row_pairing& rows = *pair_.pairing;
    say(fmt::format("Paired {} by {}.", counted(rows.paired, "row"), all_named(rows.keys)));
    for (const auto& [side, lone] :
         {std::pair("first", &rows.only_in_a), std::pair("second", &rows.only_in_b)}) {
      if (!lone->empty())
        say(fmt::format("{} only in the {}: {}.", counted(lone->size(), "row"), side,
                        some_of(*lone, 5)));
    }
  }

  void suggest_keys() {
    if (!pair_.order || pair_.order->keys.empty()) return;
    std::vector<std::string> options;
    for (const std::string& key : pair_.order->keys)
      options.push_back(option_text("key", quote(key)));
    suggest(fmt::format("Pair the rows by key: give diff the two tables with {}.",
                        fmt::join(options, " ")));
  }

  void conclude_reordered() {
    const row_order& order = *pair_.order;
    if (order.found == row_order::kind::same_rows) {
      out_.headline = "Both hold the same rows, but in another order.";
    } else {
      out_.headline =
          fmt::format("The rows are in another order by {}, and some of their other cells differ.",
                      all_named(order.keys));
    }
    say("Rows were compared by place, so these differences are between different rows.");
    if (order.keys.empty()) {
      suggest(fmt::format("Pair the rows with {}, on columns that tell them apart.",
                          option_text("key")));
    }
    suggest(
        "For one order in every run, sort the rows before saving them. A group-by or a join on "
        "several threads need not keep any.");
  }

  void describe_structure() {
    constexpr std::pair<tensor_status, const char*> changes[] = {
        {tensor_status::only_in_a, "Only in the first"},
        {tensor_status::only_in_b, "Only in the second"},
        {tensor_status::reshaped, "Of another shape"},
        {tensor_status::retyped, "Of another type"}};
    for (const auto& change : changes) {
      const auto names =
          names_where([&](const tensor_diff& t) { return t.status == change.first; });
      if (!names.empty()) say(fmt::format("{}: {}.", change.second, some_of(names)));
    }
  }

  void describe_distance() {
    const gap& all = done_.apart;
    const auto same = names_where([](auto& t) { return t.status == tensor_status::identical; });
    if (all.differing == 0) {
      if (same.empty()) return;
      return say(fmt::format("{} of {} compared, and no bit differs.",
                             counted(all.count, "element"), counted(same.size(), "tensor")));
    }
    const auto changed = names_where([](auto& t) { return t.apart.differing != 0; });
    if (!pair_.is_log) {
      say(fmt::format("{} of {} differ{}, in {} of {}.", all.differing,
                      counted(all.count, "element"), all.differing == 1 ? "s" : "", changed.size(),
                      counted(done_.tensors.size(), "tensor")));
    }
    describe_cluster();
    if (sized_.relative != 0) {
      const bool by_step = sized_.why == reason::rounding && sized_.relative > sized_.limit;
      const bool has_limit =
          !by_step && sized_.why != reason::clock_or_count && sized_.why != reason::zero_in_one;
      say(fmt::format(
          "The relative distance{} is {}{}.",
          sized_.noise != 0 ? ", but for " + counted(sized_.noise, "noisy vector") + ","
          : same.empty()    ? ""
                            : " of the tensors that differ",
          figure(sized_.relative),
          !has_limit ? ""
                     : fmt::format("; up to {} is of rounding size for {}", figure(sized_.limit),
                                   pair_.is_text ? "printed numbers" : sized_.coarsest->name)));
    }
    if (sized_.gap_over_step > 0) {
      const bool some = done_.judged == verdict::beyond_rounding && !sized_.widespread;
      say(fmt::format("The gap{} is {} times the distance moved since {}.",
                      some                                           ? " in " + culprits()
                      : sized_.noise != 0 || sized_.hangs_on_vectors ? " in the matrices"
                                                                     : "",
                      figure(*sized_.gap_over_step), past_->previous));
    }
  }

  /// The longest path that all the differing tensors lie under, if others lie elsewhere.
  void describe_cluster() {
    std::optional<std::string_view> shared;
    std::size_t count = 0;
    for (const tensor_diff& t : done_.tensors) {
      if (t.status == tensor_status::identical) continue;
      const std::string_view name = t.name;
      const auto end = std::ranges::mismatch(name, shared.value_or(name)).in1;
      const std::string_view start(name.begin(), end);
      shared = start.substr(0, start.find_last_of("./:") + 1);
      ++count;
    }
    if (count < 2 || shared->size() < 2) return;
    const auto inside =
        std::ranges::count_if(done_.tensors, [&](auto& t) { return t.name.starts_with(*shared); });
    if (static_cast<std::size_t>(inside) == done_.tensors.size()) return;
    say(fmt::format("Only tensors in {} differ.", quote(shared->substr(0, shared->size() - 1))));
  }

  void conclude() {
    switch (sized_.why) {
      case reason::same_bits: out_.headline = headline_of_identical(pair_.set_aside); return;
      case reason::structure: return conclude_structure();
      case reason::lone_rows:
        out_.headline = "The two tables do not have the same keys.";
        return suggest(
            "Look for a filter or a join that differs, or for keys that are spelled in two ways.");
      case reason::reordered: return conclude_reordered();
      case reason::other_cells:
        out_.headline =
            "Cells differ to which no rounding size applies: words, missing values, or digits "
            "beyond a float's.";
        return suggest(fmt::format("To judge the rest, leave those columns out with {}.",
                                   option_text("ignore")));
      case reason::unreadable:
        out_.headline = "All that can be read is identical, but not everything can be read.";
        return suggest("Save the rest as plain arrays, or leave it out with " +
                       option_text("ignore") + ".");
      case reason::other_values: return conclude_other_values();
      case reason::equal_numbers:
        out_.headline = "The numbers are equal, and differ only in signs of zeros or bits of NaNs.";
        return suggest("Look for another order of operations, kernel or processor in one run.");
      case reason::non_finite: return conclude_non_finite();
      case reason::rearranged:
        out_.headline = "Both hold the same values, but in different places.";
        return suggest(
            "Look for a transposed or swapped tensor, or for results gathered in another order, as "
            "from a shuffle, a set, a directory listing or racing workers.");
      case reason::uncorrelated: return conclude_uncorrelated();
      case reason::other_direction:
      case reason::other_length:
      case reason::other_step: return conclude_other_step();
      case reason::rounding: return conclude_rounding();
      case reason::small_step:
        out_.headline =
            "The gap is of rounding size beside the weights, but not beside how far they moved.";
        if (!sized_.culprits.empty()) say(fmt::format("That is so in {}.", culprits()));
        suggest(compare_wider);
        return suggest(check_data);
      case reason::coarse:
        out_.headline =
            fmt::format("The gap is of rounding size for {}, but so is a whole step on other data.",
                        sized_.coarsest->name);
        if (started_equal()) return suggest(compare_wider);
        say("Without the starting weights, the two cannot be told apart.");
        return suggest(save_start);
      case reason::outliers: return conclude_outliers();
      case reason::far_line:
        if (pair_.far_line_has_words) {
          out_.headline = fmt::format(
              "The numbers differ by rounding size, but {} differs in more than its numbers.",
              *pair_.far_line);
          return suggest(fmt::format("Leave out a column that may differ with {}.",
                                     option_text("ignore", "NAME")));
        }
        out_.headline = fmt::format(
            "The first difference is of rounding size, but that on {} is not.", *pair_.far_line);
        if (pair_.far_line_may_round) {
          say("Rounding can grow to that over many steps, or it may have a cause of its own.");
        }
        suggest(keep_times_out);
        return suggest(one_thread);
      case reason::not_floats: return conclude_not_floats();
      case reason::clock_or_count: return conclude_clock_or_count();
      case reason::zero_in_one:
        out_.headline =
            fmt::format("One run has left {} at zero, and the other has not.", culprits());
        say("That happens to a tensor that is frozen in one run, or gets no gradient there.");
        return suggest_culprits();
      case reason::between: return conclude_between();
    }
  }

  void conclude_structure() {
    out_.headline = "The two do not hold the same tensors with the same shapes and types.";
    std::set<std::string_view> lone[2];
    for (const tensor_diff& t : done_.tensors) {
      if (!t.a || !t.b) lone[t.a ? 0 : 1].insert(t.name);
    }
    for (const int side : {0, 1}) {
      for (const std::string_view name : lone[side]) {
        const std::size_t start = name.find('.') + 1;
        if (start == 0 || !lone[1 - side].contains(name.substr(start))) continue;
        return suggest(fmt::format(
            "Names in the {} have the prefix {}, as a wrapper or an outer dict adds. Save the same "
            "object in both runs.",
            side == 0 ? "first" : "second", quote(name.substr(0, start))));
      }
    }
    suggest(
        "Check that both runs build the same model and save the same things in the same types.");
    suggest(fmt::format("To judge the rest, leave those tensors out with {}, or pick some with {}.",
                        option_text("ignore"), option_text("select")));
  }

  void conclude_other_values() {
    if (pair_.bytes_differ) {
      out_.headline = "The two differ in data that cannot be read, and was compared as bytes.";
      return suggest("Save that as plain arrays to see how far apart it is.");
    }
    if (done_.tensors.empty()) {
      out_.headline = "The two differ, but not in numbers whose distance could be judged.";
      return suggest(
          "Keep times, paths and process ids out of what is compared, or compare a saved array.");
    }
    out_.headline = pair_.is_text ? "The numbers are equal as floats, but the text differs."
                                  : "Every tensor is identical, but something else differs.";
    suggest(pair_.is_text
                ? fmt::format("Name the columns that matter with {}, or the others with {}.",
                              option_text("select"), option_text("ignore"))
                : "If that is only a time, a path or the like, leave it out with " +
                      option_text("ignore") + ".");
  }

  void conclude_non_finite() {
    out_.headline = "One has NaNs or infinities where the other does not.";
    say(fmt::format("They differ by a NaN or an infinity at {}, in {}.",
                    counted(done_.apart.non_finite, "element"),
                    some_of(names_where([](auto& t) { return t.apart.non_finite != 0; }))));
    suggest(
        "Compare earlier steps, up to the first value that is not finite. An overflow can depend "
        "on the order of additions, and so can whether uninitialised memory shows.");
  }

  void conclude_uncorrelated() {
    out_.headline = "The values are unrelated, as from another seed.";
    const auto names = names_where([](auto& t) { return t.size == gap_size::unrelated; });
    say(fmt::format(
        "Hardly correlated: {}.{}", some_of(names),
        sized_.correlation
            ? fmt::format(" Over all that differs, the correlation is {:.2f}.", *sized_.correlation)
            : ""));
    if (surely_few_steps()) {
      say(after_equal_weights() + ", this is not the initial seed.");
      return suggest(check_data);
    }
    if (started_equal()) {
      say("The runs were identical before, so this is not the initial seed. Over many steps, even "
          "a last-bit difference can grow as large.");
      suggest("Save more checkpoints after " + past_->previous + ", and compare again.");
      return suggest(check_data);
    }
    suggest(compare_start);
    suggest(
        "Set every seed before the model or the data is made, in every process: the framework's, "
        "NumPy's and Python's.");
  }

  void conclude_rounding() {
    out_.headline = "The difference is of rounding size.";
    say("Another order of additions leaves a gap like this, and so can a very small bug: the size "
        "alone does not tell them apart.");
    if (!started_equal() && !pair_.is_text && !pair_.is_table && done_.tensors.size() > 1) {
      say("Without the starting weights, it cannot be told from training on other data: under "
          "warm-up, or in 16 bits, a whole step can be this small.");
      suggest(save_start);
    }
    suggest(one_thread);
    if (!threads_varied_)
      suggest("Find what moves it with sumscope repeat --env OMP_NUM_THREADS=1,2,4.");
    suggest("Find a sum that nothing moves with sumscope advise.");
  }

  void conclude_not_floats() {
    out_.headline = "Values differ that are not floating-point, so no rounding size applies.";
    std::vector<std::string> names;
    for (const measured_tensor& t : pair_.tensors) {
      if (!t.floating && t.shown.apart.differing != 0) names.push_back(named(t.shown.name));
    }
    say(fmt::format("Not floating-point: {}.", some_of(names)));
    suggest(
        "A step counter suggests different steps, and a generator's state different seeds or "
        "draws. For labels, indices or quantised weights, compare the floats that they came from.");
  }

  void conclude_clock_or_count() {
    out_.headline = "Numbers differ that may be times or counts, so no rounding size applies.";
    say(fmt::format("Whole numbers, or numbers in the range of Unix time, differ in {}.",
                    pair_.is_log ? done_.tensors[sized_.culprits[0]].name : culprits()));
    suggest(pair_.is_log
                ? keep_times_out
                : fmt::format("Keep times out of what is compared. To judge the rest, leave "
                              "out {} with {}.",
                              culprits(), option_text("ignore")));
    suggest("If they are results, save them as an array in their own type, and compare those.");
  }

  void conclude_other_step() {
    const std::string which = sized_.widespread ? "the weights" : culprits();
    if (sized_.why == reason::other_direction) {
      out_.headline = after_equal_weights() +
                      ", the runs have moved in different directions, as from another shuffle or "
                      "dropout seed.";
    } else if (sized_.why == reason::other_length) {
      out_.headline =
          fmt::format("{}, the second run has moved {} {:.3g} times as far as the first.",
                      after_equal_weights(), which, sized_.step_ratio);
    } else {
      out_.headline = fmt::format("{}, the runs have moved {} too differently for rounding.",
                                  after_equal_weights(), which);
    }
    if (std::isnormal(sized_.step_ratio)) {
      say(fmt::format("The two moves have a cosine of {:.2f}.", sized_.step_cosine));
    }
    if (past_->may_be_epochs) {
      say("This takes the numbers in the names to count steps. If they count epochs, a last-bit "
          "difference has had time to grow as large.");
    }
    if (!sized_.widespread) {
      suggest_culprits();
    } else if (sized_.why != reason::other_length) {
      suggest(check_data);
    }
    if (sized_.widespread || sized_.why == reason::other_length) suggest(compare_settings);
  }

  void conclude_outliers() {
    out_.headline = fmt::format("The gap is of rounding size in every tensor but {}.", culprits());
    say("Rounding can do this: where a gradient is nothing but rounding noise, as for a bias "
        "before a normalisation, an optimiser such as Adam scales it up to a full step. So can a "
        "bug that touches little else.");
    suggest(
        fmt::format("To judge the rest, leave out {} with {}.", culprits(), option_text("ignore")));
    if (sized_.hangs_on_vectors && sized_.coarsest->bits > 16) {
      suggest(
          "Give diff two folders with the starting weights and the first few steps: a bug spreads "
          "to the other tensors, and such noise does not.");
    }
    suggest(
        "Run both on one thread and the same device, with deterministic algorithms on. If the gap "
        "stays, look at what writes to those tensors.");
  }

  void explain_early_gap() {
    if (sized_.unmoved) {
      say(after_equal_weights() +
          ", no weight matrix has moved, as at a learning rate of 0. What else a step writes, such "
          "as an optimiser's state or a normalisation's statistics, differs with the data, a "
          "setting or a bug, and slightly with 16-bit or TF32 products.");
      suggest(check_data);
      return suggest("Compare the settings of what writes those tensors, such as a momentum.");
    }
    if (!sized_.culprits.empty()) {
      say(fmt::format("{}, the runs differ only in {}.", after_equal_weights(), culprits()));
      suggest_culprits();
      return suggest(one_thread);
    }
    say(after_equal_weights() +
        ", this can come from a small change of data or settings, or a bug. Rounding gives it "
        "with 16-bit or TF32 products, or where it tips a value over a threshold, as at a ReLU.");
    suggest(check_data);
    suggest("Run both in f32 throughout, with autocast and TF32 off, and compare again.");
  }

  void conclude_between() {
    out_.headline = "The gap is beyond rounding size, but does not show unrelated values.";
    if (sized_.relative <= sized_.limit) {
      say(fmt::format("Beyond rounding size in themselves: {}.",
                      some_of(names_where([](auto& t) { return t.size >= gap_size::larger; }))));
    }
    if (pair_.is_text && sized_.limit < f32_limit && sized_.relative <= f32_limit) {
      say("These numbers have more digits than an f32. If they come from f32 results, as a mean of "
          "losses does, the gap is of rounding size for those.");
      suggest(keep_times_out);
      return suggest("Print the results themselves, or better, save the arrays and compare those.");
    }
    if (pair_.is_log) {
      say("Printed digits hide a gap until it has grown to their size.");
      suggest("Print every digit, or better, save the arrays and compare those.");
      return suggest(keep_times_out);
    }
    if (pair_.is_table) {
      say("Other rows in a group, another setting or a bug can give this. So can rounding in a sum "
          "whose terms nearly cancel.");
      return suggest("Take exact sums of the data behind each table, and compare those.");
    }
    if (surely_few_steps()) return explain_early_gap();
    say("Another order of the data, another setting or a bug can give this. So can a last-bit "
        "difference that has grown over many steps.");
    if (sized_.coarsest->bits <= 16) {
      say(fmt::format("{} is too coarse to show a small gap as it is; f32 weights show more.",
                      sized_.coarsest->name));
    }
    if (!started_equal()) {
      suggest(compare_start);
      return suggest(compare_steps);
    }
    suggest(fmt::format(
        "Save a checkpoint after each step from {} to {}, with a name such as step1.pt, and "
        "compare again.",
        past_->previous, past_->step));
    suggest(check_data);
  }

  void describe_the_rest() {
    const auto noise = names_where([](auto& t) { return t.size == gap_size::negligible; });
    if (!noise.empty()) {
      say(fmt::format(
          "Far apart for their own size, but slight beside the rest or with no effect on it: {}.{}",
          some_of(noise),
          sized_.why == reason::rounding ? " Rounding does that to a bias whose true gradient is "
                                           "zero, as before a softmax or a normalisation."
                                         : ""));
    }
    if (done_.apart.nans != 0) {
      say(fmt::format("Both hold NaN at {}, which can hide any earlier difference.",
                      counted(done_.apart.nans, "element")));
    }
    std::vector<std::string> values;
    values.reserve(done_.values.size());
    for (const value_diff& v : done_.values) values.push_back(named(v.name));
    if (!values.empty() && !pair_.is_log) {
      say(fmt::format("Besides tensors, these differ: {}.", some_of(values)));
    }
    if (!pair_.as_bytes.empty())
      say(fmt::format("Not understood, but equal byte for byte: {}.", some_of(pair_.as_bytes)));
    if (!pair_.unread.empty()) say(fmt::format("Not compared: {}.", some_of(pair_.unread)));
  }

  const measured_pair& pair_;
  const std::optional<history>& past_;
  const sizing& sized_;
  const diff_report& done_;
  bool threads_varied_;
  verdict_words out_;
};

}  // namespace

std::string headline_of_identical(const std::vector<std::string>& set_aside) {
  if (set_aside.empty()) return "Every bit is the same.";
  return fmt::format("All that was compared is the same. Set aside: {}.",
                     fmt::join(set_aside, "; "));
}

verdict_words put_in_words(const diff_report& done, bool threads_varied) {
  const bool folders = done.because->folders.has_value();
  verdict_words words;
  if (!folders || !done.steps.empty()) words = writer(done, threads_varied).write();
  if (folders) tell_folders(words, done);
  return words;
}

}  // namespace sumscope::report
