"""Methods that describe each bag by one vector, without its label, and fit a linear SVM on those vectors."""
