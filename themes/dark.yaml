# To make your own theme, copy this file and pass its path to --theme.
# Colours that you leave out come from the built-in dark or light theme, as `dark` says.
version: 1
dark: true
colors:
  background: "#11141c"
  surface: "#1f2433"    # bars and the selected row
  text: "#d5dae6"
  muted: "#8a93a8"      # labels and details
  border: "#3b4359"
  accent: "#7aa9f7"     # titles, keys and progress
  good: "#7fd18b"
  warning: "#e8bb63"
  bad: "#ff7580"
  recovered: "#c4a1f7"  # output that is in no log yet
