name: tcga-official
title: "TCGA subtypes, on the official splits"
datasets: [{name: tcga_lung, group_column: case_id}, {name: tcga_kidney, group_column: case_id}]
protocol: {kind: given-splits, test_as_target: true, allow_overlap: true}  # the authors' splits cut through patients
methods: [auto, mean-pool, softmax-pool]
seed: 0
report: {metrics: [auc, balanced_accuracy]}
quick: {datasets: [tcga_lung], methods: [mean-pool]}
