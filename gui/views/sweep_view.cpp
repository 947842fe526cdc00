#include "views/sweep_view.hpp"

#include "base/error.hpp"
#include "plot/plot.hpp"
#include "report/rows.hpp"
#include "strings.hpp"
#include "study/excerpt.hpp"
#include "study/sweep.hpp"
#include "study/timing.hpp"
#include "views/row_text.hpp"

namespace sumscope::gui {
namespace {

using Parts = std::vector<Rows>;

study::sweep_grid gridOf(const QStringList& over) {
  study::sweep_grid grid;
  for (const QString& text : over) grid.add(text.toStdString());
  return grid;
}

// What is swept cannot also be fixed.
Setup freed(const SweepPlan& plan) {
  Setup setup = plan.setup;
  for (const study::dimension& d : gridOf(plan.over).dimensions)
    setup.at = without(setup.at, {d.varied});
  return setup;
}

QString lengthsOver(const SweepPlan& plan) {
  QStringList lengths;
  for (const std::uint64_t length : plan.lengths) lengths << QString::number(length);
  return "n=" + lengths.join(',');
}

/// Runs plans on the work's thread, and publishes their rows as they come.
class Sweeper final : public progress {
 public:
  Sweeper(Task& task, std::shared_ptr<const Source> source, qsizetype parts,
          std::function<void(const Parts&)> publish)
      : m_task(task), m_source(std::move(source)), m_parts(parts), m_publish(std::move(publish)) {}

  /// With `generates`, the plan's generator is the input, and not the source.
  void run(const SweepPlan& plan, bool generates, std::size_t part) {
    m_part = part;
    const Setup setup = freed(plan);
    study::sweep_question what{m_source->question(setup), gridOf(plan.over), plan.timingSeconds,
                               plan.bounds};
    if (generates) {
      if (!plan.lengths.empty()) what.over.add(lengthsOver(plan).toStdString());
      m_step = 0;
      m_steps = 1;
      return check(study::sweep(setup.request(), what, listener(), *this));
    }
    study::excerpt whole{*m_source->data, what.asked};
    if (plan.oneSlice || !plan.lengths.empty()) whole = study::worst_slice(whole, m_task);
    if (!plan.lengths.empty() && what.asked.axis) m_slice = study::outline(whole, m_task);
    m_steps = std::max<std::size_t>(
        {plan.lengths.size(), static_cast<std::size_t>(plan.pieces.size()), 1});
    if (!plan.lengths.empty()) what.timing_seconds /= static_cast<double>(m_steps);
    for (m_step = 0; m_step < m_steps; ++m_step) {
      const study::excerpt taken =
          plan.lengths.empty() ? whole : study::first_values(whole, plan.lengths[m_step]);
      if (!plan.pieces.isEmpty()) what.over = gridOf({plan.pieces[static_cast<qsizetype>(m_step)]});
      what.asked = taken.asked;
      check(study::sweep(taken.data, what, listener(), *this));
    }
  }

  void report(std::string_view activity, double fraction) override {
    const double ofPart =
        (static_cast<double>(m_step) + std::max(fraction, 0.0)) / static_cast<double>(m_steps);
    m_task.report(activity,
                  (static_cast<double>(m_part) + ofPart) / static_cast<double>(m_parts.size()));
    // Each picture copies every row, so they grow rarer as the rows grow many.
    const double pause = 0.06 + 1e-5 * static_cast<double>(m_parts[m_part].size());
    if (!m_hasNews || m_sincePublished.seconds() < pause) return;
    m_publish(m_parts);
    m_sincePublished = {};
    m_hasNews = false;
  }

  const Parts& parts() const { return m_parts; }
  const std::optional<study::input_report>& slice() const { return m_slice; }

 private:
  static void check(const study::sweep_report& done) {
    if (!done.complete) throw cancelled();
  }

  study::sweep_listener listener() {
    const auto add = [this](const study::input_report& input, const study::result& r) {
      m_parts[m_part].push_back(report::row_of(input, r));
      m_hasNews = true;
    };
    // A finished input has the same rows again, in order and with their times.
    return {add, [this, add](const study::input_report& input) {
              m_parts[m_part].resize(m_parts[m_part].size() - input.results.size());
              for (const study::result& r : input.results) add(input, r);
            }};
  }

  Task& m_task;
  std::shared_ptr<const Source> m_source;
  Parts m_parts;
  std::optional<study::input_report> m_slice;
  std::function<void(const Parts&)> m_publish;
  std::size_t m_part = 0;
  std::size_t m_step = 0;
  std::size_t m_steps = 1;
  study::stopwatch m_sincePublished;
  bool m_hasNews = false;
};

}  // namespace

QString onceOver(const Setup& setup) {
  return "shuffle=" + QString::number(setup.at[condition::shuffle]);
}

bool SweepView::generatesLengths(const Setup& setup) {
  return setup.origin == Setup::Origin::Generator && !setup.hasOutputs() && !setup.isExcerpt &&
         !setup.chosenOperation().takes_two() &&
         generatorSetting(setup.generator, "shape").isEmpty();
}

QString SweepView::command() const {
  if (!source().data) return {};
  QStringList lines;
  for (const SweepPlan& plan : plans()) {
    if (plan.setup.strategies.isEmpty()) continue;
    QStringList more;
    for (const QString& over : plan.over) more << "--over" << over;
    // The command line varies the length only of a generator.
    if (!plan.lengths.empty() && generatesLengths(plan.setup))
      more << "--over" << lengthsOver(plan);
    if (plan.timingSeconds == 0) more << "--no-timing";
    lines << commandFor(freed(plan), "sweep", more);
  }
  lines.removeDuplicates();
  return lines.join('\n');
}

QString SweepView::workKey() const {
  if (source().data) return command();
  QStringList chosen;
  for (const auto& [key, value] : setup().options.asKeyValueRange()) {
    if (key.startsWith(objectName())) chosen << key << value;
  }
  return chosen.join(' ') + ' ' + qs(setup().at.text());
}

Table SweepView::data() const {
  Rows all;
  for (const Rows& part : *m_parts) all.insert(all.end(), part.begin(), part.end());
  return rowTable(all);
}

Work SweepView::work() {
  const auto publish = [this](Task& task, const Parts& parts, bool filling) {
    deliver(task, [this, filling, copy = std::make_shared<const Parts>(parts)] {
      m_parts = copy;
      m_filling = filling;
    });
  };
  if (source().recording) {
    return [publish, parts = partsOf(*source().recording)](Task& task) {
      publish(task, parts, false);
    };
  }
  numbers();
  const QList<SweepPlan> all = plans();
  if (std::ranges::all_of(all,
                          [](const SweepPlan& plan) { return plan.setup.strategies.isEmpty(); })) {
    throw Prompt("tick a strategy in the side panel");
  }
  m_slice.reset();
  return [this, publish, all, own = setup(), input = currentSource()](Task& task) {
    Sweeper sweeper(task, input, all.size(),
                    [&](const Parts& parts) { publish(task, parts, true); });
    for (qsizetype part = 0; part < all.size(); ++part) {
      const SweepPlan& plan = all[part];
      const bool generates = !plan.setup.readsTheSameAs(own) ||
                             gridOf(plan.over).varies_generator() ||
                             (!plan.lengths.empty() && generatesLengths(plan.setup));
      if (!plan.setup.strategies.isEmpty()) sweeper.run(plan, generates, part);
    }
    task.post([this, slice = sweeper.slice()] { m_slice = slice; });
    publish(task, sweeper.parts(), false);
  };
}

void SweepView::selectOnClick(Plot* plot, std::size_t part, Follow follow) {
  connect(plot, &Plot::clicked, this, [this, part, follow](int id) {
    if (!hasPicture()) return;
    const Row row = rows(part).at(id);
    const bool follows =
        follow != Follow::Nothing && !source().recording && generatesLengths(setup());
    session().select(row);
    if (!follows) return;
    session().edit([&](Setup& next) {
      next.generator = follow == Follow::Generator
                           ? qs(row.input)
                           : withGeneratorSetting(next.generator, "n", QString::number(row.count));
    });
  });
}

std::function<QString(int)> SweepView::describer(std::size_t part) const {
  return [parts = m_parts, part](int id) { return rowTip(parts->at(part).at(id)); };
}

}  // namespace sumscope::gui
