struct Sample { level: T }
