name: mics-fig2
title: "MICS, Figure 2: accuracy against the radius of the ε-graph"
datasets: [alt.atheism, comp.graphics, rec.autos, corel_dogs, corel_mountains, corel_cars]
stand_ins: true
protocol:
  - {kind: biased-sampling, datasets: [alt.atheism, comp.graphics, rec.autos]}
  - {kind: category-shift, datasets: [corel_dogs, corel_mountains, corel_cars]}
methods:
  # A smaller grid than the default one, as in mics-readings.
  - {method: mics, grid: {gamma_scale: [1.0, 0.2, 5.0], C: [1.0, 10.0, 100.0, 1000.0, 10000.0]}}
sweep: {epsilon: [0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0]}  # in root-mean-square distances between instances
trials: 25
seed: 0
report:
  test: paired
  figures: [{name: epsilon, x: epsilon}]
quick: {trials: 2, datasets: [corel_dogs]}
