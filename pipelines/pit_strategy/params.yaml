# Does managing the tires pay, over 8 laps on softs? Both agents imitate the reference controller,
# with the same learner and budget. The baseline sees no wear and cannot stop.
seeds: [0, 1, 2]

evaluation:
  episodes: 200
  seed: 0

experiments:
  tire_aware:
    task: pitwall
    overrides:
      algo: dagger
      steps: 8000000
      env: {laps: 8, compound: soft}
    # The same driver, stopped by the pit wall. These are the best of all plans with up to three
    # stops, as `skidpad strategy --policy RUN` ranks them on other circuits.
    also_evaluate:
      plan_4: {env: {stop_plan: "4"}}
      plan_2_5: {env: {stop_plan: "2+5"}}
      plan_3_5: {env: {stop_plan: "3+5"}}
      plan_3_6: {env: {stop_plan: "3+6"}}
  no_strategy:
    task: pitwall
    overrides:
      algo: dagger
      steps: 8000000
      env: {laps: 8, compound: soft, observe_wear: false, stop_plan: none}

comparisons:
  against_no_strategy: {metric: race_time, of: tire_aware, against: no_strategy}
  against_plan_4: {metric: race_time, of: tire_aware, against: tire_aware/plan_4}
  against_plan_2_5: {metric: race_time, of: tire_aware, against: tire_aware/plan_2_5}
  against_plan_3_5: {metric: race_time, of: tire_aware, against: tire_aware/plan_3_5}
  against_plan_3_6: {metric: race_time, of: tire_aware, against: tire_aware/plan_3_6}
