name: tcga-survival
title: "Survival in three TCGA cohorts, on the authors' splits of patients"
datasets: [{name: tcga_kirc, group_column: case_id}, {name: tcga_kirp, group_column: case_id}, {name: tcga_luad, group_column: case_id}]
protocol: {kind: given-splits, test_as_target: false}
methods: [auto, mean-pool, max-pool, softmax-pool, abmil]  # all that learn survival
seed: 0
tuning_folds: 3
report: {metrics: [c_index], published: hipt-survival, curves: true}
quick: {datasets: [tcga_kirp], methods: [mean-pool]}
