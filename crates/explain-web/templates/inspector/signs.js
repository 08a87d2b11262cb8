// Lets an expert set the signs of a picture, and take each back.
//
// The query's `signs` lists them in the order given, as "SIGN:VALUE,SIGN:VALUE".

import { on, queryValue, showPage } from "/page.js";

// A null value gives the sign back to the encoder.
function setSign(sign, value) {
  const earlier = queryValue("signs").split(",").filter(Boolean);
  const given = earlier.filter((pair) => pair.split(":")[0] !== sign);
  if (value !== null) given.push(`${sign}:${value}`);

  // The other what-ifs name steps and concepts, and those change with the signs.
  const query = new URLSearchParams(location.search);
  for (const name of ["step", "set", "check"]) query.delete(name);
  query.set("signs", given.join(","));
  return showPage(query);
}

// The next question takes the place of the last, so a double click must not answer both.
on("click", "[data-sign]", ({ dataset }, event) => {
  if (event.detail <= 1) return setSign(dataset.sign, dataset.value);
});
on("click", "[data-unset]", ({ dataset }) => setSign(dataset.unset, null));
