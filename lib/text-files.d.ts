declare module "*.tf" {
  const text: string;
  export default text;
}
