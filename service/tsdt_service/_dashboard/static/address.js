// The page's address: #churn, #churn@live, #churn@12 for a version, #churn@r3 for a release, or #churn@d… for a draft.
// A link to any of the last three ends in ~ and the model's instance, since a name can be used again.

const NAME = /^[A-Za-z0-9][\w.-]{0,99}$/;
const TREE = /^(?:(live|d[0-9a-f]{16})|r(\d{1,15})|v?(\d{1,15}))(?:~(\w+))?$/;

/** `tree` is as the service names it. A `fault` says why the address means nothing. */
export function readAddress() {
  const [, name, rest] = location.hash.replace(/%40/g, "@").replace(/%7e/gi, "~").match(/^#?([^@]*)(?:@(.*))?/);
  if ((name || rest) && !NAME.test(name)) {
    return { fault: "This address has no model's name in it. A name is letters and digits, with _, . or - between." };
  }
  if (rest === undefined) return { name, tree: "served", instance: "" };
  const [isKnown, named, release, version, instance = ""] = rest.match(TREE) ?? [];
  if (!isKnown) return { name, fault: `After the @, this address needs a version such as 12, a release such as r3, or live.` };
  return { name, tree: named ?? release ?? `v${version}`, instance };
}

export function addressOf({ description: { name }, instance }, tree) {
  if (tree === "served") return `#${name}`;
  if (tree === "live") return `#${name}@live`;
  return `#${name}@${/^\d/.test(tree) ? `r${tree}` : tree.replace("v", "")}~${instance}`;
}

/** The service's name for one fixed tree. */
export const treeOf = ({ draft, release, version }) => draft ?? (release ? `${release}` : `v${version}`);
