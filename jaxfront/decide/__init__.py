"""From a front to one setting: robustness, sensitivity and the choice."""
