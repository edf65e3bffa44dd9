name: regression
title: "A number for each bag: patients' ages from their slides, and the share of planted witnesses"
datasets: [{name: tcga_lung_age, group_column: case_id}, {name: tcga_kidney_age, group_column: case_id}, fashion_share]
protocol: {kind: cross-validation, folds: 5, test_as_target: false}
methods: [auto, mean-pool, softmax-pool, abmil]
trials: 1
seed: 0
tuning_folds: 3
report: {metrics: [r2, rmse, spearman, interval_coverage]}
quick: {datasets: [fashion_share], methods: [mean-pool]}
