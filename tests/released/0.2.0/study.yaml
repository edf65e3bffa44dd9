name: frozen
datasets: [{name: two, path: two.csv}, {name: three, path: three.csv}]
protocol: {kind: cross-validation, folds: 2}
methods: [{method: mi-kernel, grid: {C: [1, 10]}}, {method: mean-pool, grid: {lam: 0.1}}]
report: {metrics: [auc, brier]}
trials: 1
