name: prior-estimation
title: "Estimating the class prior on the splits of MILUD's Table 2"
datasets: [corel_bm, corel_hd, sival_ab, sival_bc, atoms, bonds, elephant, tiger]
protocol: {kind: negative-unlabeled, negative_prior: [0.1, 0.3, 0.5, 0.7], split: paper}
methods: [prior-estimate]
trials: 30
seed: 0
report:
  metrics: [prior_error, prior_estimate, prior_covered]
  figures: [{name: estimates, x: negative_prior, metric: prior_estimate}]
quick: {trials: 2, datasets: [corel_hd, elephant]}
