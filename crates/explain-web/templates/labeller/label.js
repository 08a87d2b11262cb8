// Every labelling page loads this script, which loads the others.

import { find, on } from "/page.js";
import "/class_forms.js";
import "/grid.js";
import "/next.js";

const TYPING = "input:not([type=checkbox]), select, textarea";

// A key presses the button that shows it.
on("keydown", null, (target, event) => {
  const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
  if (isShortcut || target.closest?.(TYPING)) return;

  // Enter on a link or a button belongs to that.
  if (event.key === "Enter" && target.closest?.("a, button")) return;

  const key = event.key === "Enter" ? event.key : event.key.toLowerCase();
  const button = find(`[data-key="${CSS.escape(key)}"]`);
  if (!button) return;

  // A key that is held down would label pictures that nobody has looked at.
  event.preventDefault();
  if (!event.repeat) button.click();
});
