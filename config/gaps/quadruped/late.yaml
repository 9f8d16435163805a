delay: 0.028
