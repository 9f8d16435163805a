# What each verb's --json holds. `*` is every entry of a list or a mapping.
bench walk: [seconds, distance, mean_speed, falls]
call: [success, message]
demo: [direct_error, adapted_error, direct_falls, falls, episodes, run_dir]
doctor: [ok, findings.*.level, findings.*.check, findings.*.message, findings.*.mend]
evaluate: [error, falls, episodes, worst_error, errors, learning_falls, verdicts]
import: [robot, format, rollout, warnings, notes]
inspect:
  - topics.*.type
  - topics.*.messages
  - topics.*.rate
  - topics.*.gaps
  - topics.*.longest_gap
  - topics.*.clock
  - topics.*.stamp_offset
  - topics.*.clock_speed
  - topics.*.backward_stamps
  - topics.*.zero_stamps
  - joints.*.*.range
  - joints.*.*.velocity
  - joints.*.*.effort
  - joints.*.*.units
  - lags.*.seconds
  - lags.*.state
  - lags.*.command
  - faults
pretrain: [model, trusted, with_gaps, without]
report: [findings, values]
sweep:
  - parameters.*.error
  - parameters.*.worst_error
  - parameters.*.falls
  - parameters.*.cost
  - parameters.*.curve
  - matter
train:
  - replay.source_rms
  - replay.twin_rms
  - command.model_rms
  - command.baseline_rms
  - command.linear_rms
train-policy: [robot, policy, finished, steps, seconds, history]
